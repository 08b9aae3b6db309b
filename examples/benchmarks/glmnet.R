# Fit the data in the current folder, write the coefficients to X, and print the least time.
suppressMessages(library(glmnet))
read <- function(name) readBin(name, "double", file.size(name) / 8)
b <- read("b")
A <- if (file.exists("A")) matrix(read("A"), length(b)) else
  sparseMatrix(i = read("i") + 1, p = read("p"), x = read("x"), dims = c(length(b), length(read("p")) - 1))
lambdas <- read("lambdas") / (2 * length(b))
glmnet.control(fdev = 0, devmax = 1)  # do not stop before the last lambda

times <- c()
while (sum(times) < 3 && length(times) < 200) {
  started <- Sys.time()
  fit <- glmnet(A, b, lambda = lambdas, intercept = FALSE, standardize = FALSE)
  times <- c(times, as.numeric(Sys.time() - started, units = "secs"))
}
writeBin(as.vector(as.matrix(fit$beta)), "X")
cat(min(times))
