# What `moframe regress` does, in R: Rscript regress.R FILE TARGET
suppressMessages(library(glmnet))
arguments <- commandArgs(TRUE)
table <- read.csv(arguments[1])
fit <- cv.glmnet(as.matrix(table[names(table) != arguments[2]]), table[[arguments[2]]])
png("cv.png")
plot(fit)
invisible(dev.off())
