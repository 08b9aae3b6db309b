# cv.glmnet at its defaults on the data in the current folder. It prints the least CPU time.
# The arguments are the family, alpha, and the seconds to go on repeating it.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
read <- function(name) readBin(name, "double", file.size(name) / 8)
b <- read("b")
A <- if (file.exists("A")) matrix(read("A"), length(b)) else
  sparseMatrix(i = read("i") + 1, p = read("p"), x = read("x"), dims = c(length(b), length(read("p")) - 1))

invisible(cv.glmnet(matrix(rnorm(400), 100), rep(0:1, 50), family = arguments[1]))  # to load its code
times <- c()
while (sum(times) < as.numeric(arguments[3])) {
  set.seed(0)
  used <- system.time(fit <- suppressWarnings(cv.glmnet(A, b, family = arguments[1], alpha = as.numeric(arguments[2]))), gcFirst = FALSE)
  times <- c(times, used[["user.self"]] + used[["sys.self"]])
}
writeBin(as.vector(as.matrix(coef(fit))), "X")
cat(min(times))
