# Fit the data in the current folder, write the coefficients to X, and print the least time.
# The arguments are the family, alpha, the tolerance, and whether there is an intercept.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
read <- function(name) readBin(name, "double", file.size(name) / 8)
b <- read("b")
A <- if (file.exists("A")) matrix(read("A"), length(b)) else
  sparseMatrix(i = read("i") + 1, p = read("p"), x = read("x"), dims = c(length(b), length(read("p")) - 1))
lambdas <- read("lambdas")
glmnet.control(fdev = 0, devmax = 1)  # do not stop before the last lambda

times <- c()
while (sum(times) < 3 && length(times) < 200) {
  started <- Sys.time()
  fit <- suppressWarnings(glmnet(
    A, b, family = arguments[1], alpha = as.numeric(arguments[2]), thresh = as.numeric(arguments[3]),
    intercept = as.logical(arguments[4]), lambda = lambdas, standardize = FALSE, maxit = 1e7
  ))
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(as.matrix(coef(fit))), "X")
cat(min(times))
