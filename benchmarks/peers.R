# Times one R package. The arguments and the output are those of worker.py. Needs jsonlite.
peers <- list(
  mirt = list(
    models = c(rasch = "Rasch", "2pl" = "2PL", "3pl" = "3PL", "4pl" = "4PL", graded = "graded"),
    fit = function(responses, model) mirt(responses, 1, model, verbose = FALSE),
    estimates = function(fit) {
      found <- coef(fit, IRTpars = TRUE, simplify = TRUE)
      column <- function(pattern) found$items[, grep(pattern, colnames(found$items))]
      Filter(length, list(a = column("^a"), b = column("^b"), c = column("^g"), u = column("^u"),
                          sd = sqrt(found$cov[1, 1])))
    },
    # TOL = NaN takes the given values as the estimates.
    standard_errors = function(fit, responses) {
      mirt(responses, 1, extract.mirt(fit, "itemtype"), pars = mod2values(fit), TOL = NaN, SE = TRUE, verbose = FALSE)
    },
    whole_analysis = function(fit, responses) {
      fit <- mirt(responses, 1, "2PL", SE = TRUE, verbose = FALSE)
      list(M2(fit), itemfit(fit, "S_X2"), residuals(fit, type = "Q3", verbose = FALSE),
           fscores(fit, full.scores.SE = TRUE), fscores(fit, method = "ML", full.scores.SE = TRUE))
    },
    ml_scores = function(fit, responses) fscores(fit, method = "ML", full.scores.SE = TRUE),
    wle_scores = function(fit, responses) fscores(fit, method = "WLE", full.scores.SE = TRUE)
  ),
  # No standard errors: tam.se leaves out the covariances between parameters, which is a smaller job.
  TAM = list(
    models = c(rasch = "rasch", "2pl" = "2pl", "3pl" = "3pl"),
    fit = function(responses, model) {
      items <- ncol(responses)
      switch(model,
        rasch = tam.mml(responses, verbose = FALSE),
        "2pl" = tam.mml.2pl(responses, verbose = FALSE),
        "3pl" = tam.mml.3pl(responses, est.guess = seq_len(items), guess = rep(0.2, items), verbose = FALSE)
      )
    },
    estimates = function(fit) {
      a <- fit$B[, 2, 1]
      Filter(length, list(a = a, b = -fit$AXsi[, 2] / a - c(fit$beta), c = fit$guess, sd = sqrt(c(fit$variance))))
    },
    ml_scores = function(fit, responses) tam.wle(fit, WLE = FALSE, progress = FALSE),
    wle_scores = function(fit, responses) tam.wle(fit, progress = FALSE)
  ),
  # Its tasks need no fit. Its parallel analysis is on polychoric correlations, against 20 random samples.
  psych = list(
    models = c("2pl" = "", graded = ""),
    fit = function(responses, model) NULL,
    classical = function(fit, responses) psych::alpha(responses, warnings = FALSE),
    polychoric = function(fit, responses) {
      if (max(responses) > 1) polychoric(responses, progress = FALSE) else tetrachoric(responses)
    },
    parallel_analysis = function(fit, responses) fa.parallel(responses, fa = "fa", cor = "tet", plot = FALSE)
  )
)

given <- as.list(setNames(commandArgs(TRUE), c("package", "task", "model", "file", "items", "seconds", "calls")))
peer <- peers[[given$package]]
if (!given$task %in% names(peer) || !given$model %in% names(peer$models)) quit()
if (given$task == "fit" && is.null(peer$estimates)) quit()
suppressPackageStartupMessages(library(given$package, character.only = TRUE))

responses <- matrix(readBin(given$file, "integer", file.size(given$file), size = 1),
                    ncol = as.integer(given$items), byrow = TRUE)
colnames(responses) <- paste0("item", seq_len(ncol(responses)))
model <- peer$models[[given$model]]
now <- function() as.numeric(Sys.time())

for (call in seq_len(as.integer(given$calls))) {
  arguments <- if (given$task == "fit") list(responses, model) else list(peer$fit(responses, model), responses)
  start <- now()
  result <- peer[[given$task]](arguments[[1]], arguments[[2]])
  line <- list(seconds = now() - start)
  if (call == 1) {
    line$version <- as.character(packageVersion(given$package))
    if (given$task == "fit") line$estimates <- peer$estimates(result)
    deadline <- now() + as.numeric(given$seconds)
  }
  cat("\n", jsonlite::toJSON(line, auto_unbox = TRUE, digits = NA), "\n", sep = "")
  flush(stdout())
  # Nothing here is compiled on first use, so a slow first call is not worth repeating.
  if (now() > deadline || line$seconds > 5) break
}
