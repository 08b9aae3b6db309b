# cv.glmnet at its defaults: Rscript cv_glmnet.R FAMILY NAME...
# For each name it fits NAME-train.csv, whose last column is y, and writes the fits of NAME-test.csv.
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
for (name in arguments[-1]) {
  train <- as.matrix(read.csv(paste0(name, "-train.csv")))
  test <- as.matrix(read.csv(paste0(name, "-test.csv")))
  y <- ncol(train)
  set.seed(0)
  fit <- cv.glmnet(train[, -y], train[, y], family = arguments[1])
  writeBin(as.vector(predict(fit, test[, -y])), paste0(name, "-fits"))
}
