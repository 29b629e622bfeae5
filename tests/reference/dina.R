# Records CDM's DINA fit of the fraction subtraction data:
#
#   Rscript tests/reference/dina.R FOLDER_OF_REAL_DATA > tests/reference/dina.json
suppressMessages(library(CDM))
real <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))[-1]

fit <- din(real("fraction"), real("fraction_q"), conv.crit = 1e-7, dev.crit = 1e-10, maxit = 20000, progress = FALSE)
cat(jsonlite::toJSON(list(
  version = as.character(packageVersion("CDM")), loglik = fit$loglike, n_params = sum(fit$Npars),
  aic = fit$AIC, bic = fit$BIC, guess = fit$guess$est, slip = fit$slip$est, mastery = c(fit$skill.patt),
  first_persons = unname(as.matrix(fit$pattern[1:5, grep("^post.attr", names(fit$pattern))]))
), auto_unbox = TRUE, digits = 6), "\n", sep = "")
