# Records R mirt's fits of two factors, and GPArotation's rotations of five:
#
#   Rscript tests/reference/factors.R FOLDER_OF_REAL_DATA > tests/reference/mirt/factors.json
suppressMessages({library(mirt); library(GPArotation)})
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
real <- function(name) read.csv(file.path(commandArgs(TRUE)[1], paste0(name, ".csv")))[-1]
simulated <- function(name) read.csv(file.path(here, "simulated", paste0(name, ".csv")))

run <- function(data, model, ...) {
  fit <- mirt(data, model, ..., TOL = 1e-6, quadpts = 41, verbose = FALSE, technical = list(NCYCLES = 5000))
  message(logLik(fit), " after ", extract.mirt(fit, "iterations"))
  fit
}
size <- function(fit) list(loglik = logLik(fit), n_params = extract.mirt(fit, "nest"))

exploratory <- function(data) {
  fit <- run(data, 2)
  rotated <- lapply(c(oblimin = "oblimin", geomin = "geominQ", varimax = "varimax"), function(rotation) {
    found <- summary(fit, rotate = rotation, verbose = FALSE)
    list(loadings = unclass(found$rotF), correlation = found$fcor[2, 1])
  })
  c(size(fit), rotated)
}

confirmatory <- function(data, first, second) {
  pattern <- cbind(F1 = seq_along(data) %in% first, F2 = seq_along(data) %in% second) * 1
  fit <- run(data, mirt.model(pattern, COV = matrix(c(FALSE, TRUE, TRUE, FALSE), 2)), SE = TRUE)
  tables <- coef(fit, printSE = TRUE)
  row <- function(name) t(sapply(tables[names(data)], function(item) item[name, grep("^[ad]", colnames(item))]))
  c(size(fit), list(
    factors = list(F1 = names(data)[first], F2 = names(data)[second]),
    values = row("par"), se = row("SE"), correlation = unname(tables$GroupPars[c("par", "SE"), "COV_21"])
  ))
}

both <- function(data, ...) list(exploratory = exploratory(data), confirmatory = confirmatory(data, ...))

five <- function() {
  set.seed(1)
  loadings <- round((diag(5) %x% rep(0.6, 4) + rnorm(100, 0, 0.12)) %*% chol(0.3 + 0.7 * diag(5)), 3)
  rotations <- list(oblimin = oblimin, geomin = geominQ, varimax = Varimax)
  c(list(unrotated = loadings), lapply(rotations, function(rotate) {
    unclass(rotate(loadings, eps = 1e-7, maxit = 5000, randomStarts = 20)$loadings)
  }))
}

cat(jsonlite::toJSON(auto_unbox = TRUE, digits = 6, na = "null", list(
  version = as.character(packageVersion("mirt")),
  five = five(),
  simulated_factors_binary = both(simulated("factors_binary"), 1:6, c(1, 7:12)),
  simulated_factors_graded = both(simulated("factors_graded"), 1:4, c(1, 5:8)),
  lsat7 = both(real("lsat7"), c(1, 4, 5), 2:3),
  science = list(exploratory = size(run(real("science"), 2)), confirmatory = confirmatory(real("science"), c(1, 4), 2:3)),
  bfi_an = both(real("bfi")[c(paste0("A", 1:5), paste0("N", 1:5))], 1:5, 6:10)
)), "\n")
