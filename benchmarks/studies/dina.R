# Times CDM's DINA fit with its default settings. dina.py gives it the two files.
suppressPackageStartupMessages(library(CDM))
files <- lapply(c("answers.csv", "q.csv"), read.csv)
times <- c()
while (length(times) < 4 && sum(times) < 3) {
  times <- c(times, system.time(fit <- din(files[[1]], files[[2]], progress = FALSE))[["elapsed"]])
}
cat("\n", min(times), format(fit$loglike, digits = 12))
