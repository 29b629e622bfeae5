# Times R mirt or TAM on several factors with default settings. factors.py gives the arguments.
arguments <- commandArgs(TRUE)
suppressPackageStartupMessages(library(arguments[1], character.only = TRUE))
answers <- read.csv("answers.csv")
size <- as.integer(arguments[2])
explored <- arguments[3] == "exploratory"
pattern <- diag(size) %x% rep(1, ncol(answers) / size)
colnames(pattern) <- paste0("F", seq_len(size))

by_mirt <- function() {
  fit <- mirt(answers, if (explored) size else mirt.model(pattern, COV = !diag(size)), verbose = FALSE)
  found <- coef(fit, simplify = TRUE)
  columns <- function(start) found$items[, startsWith(colnames(found$items), start), drop = FALSE]
  list(slopes = columns("a"), intercepts = columns("d"), covariance = found$cov)
}
by_tam <- function() {
  # To explore, the loadings are triangular and the factors independent.
  if (explored) pattern[] <- row(pattern) >= col(pattern)
  independent <- if (explored) cbind(which(upper.tri(diag(size)), arr.ind = TRUE), 0)
  capture.output(fit <- tam.mml.2pl(answers, Q = pattern, variance.fixed = independent, verbose = FALSE))
  list(slopes = fit$B[, 2, ], intercepts = cbind(-fit$xsi$xsi), covariance = fit$variance)
}
seconds <- system.time(found <- if (arguments[1] == "mirt") by_mirt() else by_tam())[["elapsed"]]
cat("\n", jsonlite::toJSON(c(found, seconds = seconds), auto_unbox = TRUE, digits = NA))
