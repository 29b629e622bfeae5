# Times R mirt's bfactor or TAM's tam.fa with default settings. bifactor.py gives the arguments.
arguments <- commandArgs(TRUE)
suppressPackageStartupMessages(library(arguments[1], character.only = TRUE))
answers <- read.csv("answers.csv")
n_specific <- as.integer(arguments[2])
specific <- rep(seq_len(n_specific), each = ncol(answers) / n_specific)
testlet <- arguments[3] == "testlet"

by_mirt <- function() {
  model <- paste0("G = 1-", ncol(answers))
  if (testlet) {
    ties <- paste0("(", seq_along(specific), ", a1, a", specific + 1, ")", collapse = ", ")
    model <- paste0(model, "\nCONSTRAIN = ", ties, "\nCOV = ", paste0("S", 1:n_specific, "*S", 1:n_specific, collapse = ", "))
  }
  extract.mirt(bfactor(answers, specific, mirt.model(model), verbose = FALSE), "logLik")
}
by_tam <- function() {
  # Without sfsmisc, TAM's nodes are random and not quasi-random.
  control <- list(QMC = requireNamespace("sfsmisc", quietly = TRUE))
  capture.output(fit <- tam.fa(answers, "bifactor2", dims = specific, verbose = FALSE, control = control))
  -fit$deviance / 2
}
seconds <- system.time(loglik <- if (arguments[1] == "mirt") by_mirt() else by_tam())[["elapsed"]]
cat("\n", seconds, format(loglik, digits = 12))
