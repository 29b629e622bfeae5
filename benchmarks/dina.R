# Times CDM's DINA fit with its default settings. benchmarks/dina.py gives it the two files.
suppressPackageStartupMessages(library(CDM))
files <- lapply(commandArgs(TRUE), read.csv, header = FALSE)
times <- c()
while (length(times) < 4 && sum(times) < 3) {
  times <- c(times, system.time(fit <- din(files[[1]], files[[2]], progress = FALSE))[["elapsed"]])
}
cat(jsonlite::toJSON(list(seconds = min(times), loglik = fit$loglike), auto_unbox = TRUE, digits = 6))
