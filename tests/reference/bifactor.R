# Simulates bifactor and testlet data, and records R mirt's bfactor on them and psych's omega of its loadings.
#
#   Rscript tests/reference/bifactor.R
#
# Writes simulated/bifactor_*.csv and bifactor.json. An item's letter is its specific factor; z has none.
suppressPackageStartupMessages(library(mirt))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
set.seed(1)

simulated <- function(sizes, categories, persons, sds = NULL) {
  letter <- rep(names(sizes), sizes)
  general <- rnorm(persons)
  specific <- sapply(names(sizes), function(name) rnorm(persons) * (name != "z"))
  answers <- sapply(letter, function(own) {
    slope <- runif(1, 1, 1.8)
    other <- if (is.null(sds)) runif(1, 0.9, 1.4) else slope * sds[[own]]
    line <- slope * general + other * specific[, own] + rlogis(persons) + runif(1, -1, 1)
    findInterval(line, 1.5 * (seq_len(categories - 1) - categories / 2))
  })
  answers[runif(length(answers)) < 0.03] <- NA
  colnames(answers) <- paste0(letter, sequence(sizes))
  answers
}

record <- function(name, answers, testlet = FALSE) {
  write.csv(answers, file.path(here, "simulated", paste0("bifactor_", name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
  specific <- match(substr(colnames(answers), 1, 1), letters[1:25])
  model <- paste0("G = 1-", ncol(answers))
  if (testlet) {
    own <- which(!is.na(specific))
    factors <- paste0("S", seq_len(max(specific[own])))
    model <- paste0(
      model, "\nCONSTRAIN = ", paste0("(", own, ", a1, a", specific[own] + 1, ")", collapse = ", "),
      "\nCOV = ", paste0(factors, "*", factors, collapse = ", ")
    )
  }
  fit <- bfactor(answers, specific, mirt.model(model), quadpts = 31, TOL = 1e-6, SE = TRUE, verbose = FALSE,
                 technical = list(NCYCLES = 5000))
  found <- coef(fit, printSE = TRUE)
  estimated <- function(table) list(estimate = table[1, !is.na(table[2, ])], se = table[2, !is.na(table[2, ])])
  result <- list(loglik = extract.mirt(fit, "logLik"), n_params = extract.mirt(fit, "nest"), items = lapply(found[colnames(answers)], estimated))
  if (testlet) {
    return(c(result, list(variances = estimated(found$GroupPars))))
  }
  # psych reads a confirmatory solution as a path matrix with the general factor last. It would count the
  # items of no specific factor with the first, so its rows for the specific factors are not kept then.
  loadings <- unclass(summary(fit, verbose = FALSE)$rotF)
  implied <- loadings %*% t(loadings)
  diag(implied) <- 1
  paths <- cbind(0 * implied, loadings[, -1], loadings[, 1])
  omega <- psych::omegaFromSem(list(A = paths), m = implied, plot = FALSE)$omega.group
  c(result, list(omega = as.list(if (anyNA(specific)) omega[1, ] else omega)))
}

results <- list(
  binary = record("binary", simulated(c(a = 5, b = 5, c = 5), 2, 1500)),
  graded = record("graded", simulated(c(a = 4, b = 4, c = 4, z = 2), 4, 700)),
  testlet = record("testlet", simulated(c(a = 4, b = 4, c = 4, z = 2), 2, 1000, c(a = 0.6, b = 0.9, c = 1.2, z = 0)), TRUE)
)
writeLines(jsonlite::toJSON(results, digits = 7, auto_unbox = TRUE), file.path(here, "bifactor.json"))
