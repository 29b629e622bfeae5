# Records TAM's latent regression on TIMSS 2011, and lme4's two-level Rasch model on simulated data.
#
#   Rscript tests/reference/regression.R FOLDER_OF_REAL_DATA
#
# Writes regression.json and simulated/two_level.csv. The covariates are `female` and the size of the
# school's sample. lme4 approximates nested integrals (Laplace), so it is close only on a long test.
suppressPackageStartupMessages({ library(TAM); library(lme4) })
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
timss <- read.csv(file.path(commandArgs(TRUE)[1], "timss2011.csv.gz"))
answers <- timss[, -(1:5)]
covariates <- cbind(female = timss$female, size = ave(timss$female, timss$school, FUN = length))
control <- list(nodes = seq(-7, 7, length.out = 57), conv = 1e-6, convD = 1e-6, maxiter = 3000, progress = FALSE)

of_tam <- function(fit) list(
  loglik = -fit$deviance / 2, intercept = fit$beta[1], coefficients = fit$beta[-1], variance = fit$variance[1],
  a = unname(fit$B[, 2, 1]), d = unname(fit$AXsi[, 2])
)
found <- list(
  rasch = of_tam(tam.mml(answers, Y = covariates, control = control, verbose = FALSE)),
  weighted = of_tam(tam.mml(answers, Y = covariates, pweights = timss$weight, control = control, verbose = FALSE)),
  `2pl` = of_tam(tam.mml.2pl(answers, Y = covariates, control = control, verbose = FALSE))
)

set.seed(1)
school <- rep(1:30, rep(c(4, 10, 16), 10))
x <- round(rnorm(length(school)), 2)
theta <- 0.4 * x + 0.6 * rnorm(30)[school] + rnorm(length(school))
scores <- 1 * (plogis(outer(theta, seq(-1.5, 1.5, length.out = 24), "-")) > runif(length(school) * 24))
colnames(scores) <- paste0("q", 1:24)
write.csv(data.frame(school, x, scores), file.path(here, "simulated", "two_level.csv"), row.names = FALSE, quote = FALSE)
long <- data.frame(y = c(scores), item = factor(c(col(scores))), person = c(row(scores)), school, x)
mixed <- glmer(y ~ 0 + item + x + (1 | person) + (1 | school), long, binomial,
               control = glmerControl("bobyqa", calc.derivs = FALSE))
found$lme4 <- list(
  loglik = c(logLik(mixed)), coefficient = fixef(mixed)[["x"]], se = sqrt(vcov(mixed)["x", "x"]),
  residual = c(VarCorr(mixed)$person), clusters = c(VarCorr(mixed)$school),
  d = unname(fixef(mixed)[1:24]), effects = ranef(mixed)$school[, 1]
)
writeLines(jsonlite::toJSON(found, digits = 6, auto_unbox = TRUE), file.path(here, "regression.json"))
