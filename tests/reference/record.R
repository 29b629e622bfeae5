# Records R mirt's results on the real data, so that the parity tests need no R.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/record.R [recording ...]
#
# Each entry of `recordings` (at the end) becomes mirt/<recording>.json, keyed by data set.
# The data sets are those of datasets.py. Needs the R packages mirt and jsonlite.
suppressPackageStartupMessages(library(mirt))

real_data <- Sys.getenv("OGIVE_REAL_DATA")
if (!nzchar(real_data)) stop("set OGIVE_REAL_DATA to the folder of real response data")
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))

items_of <- function(file, drop = NULL) {
  table <- read.csv(file.path(real_data, file), check.names = FALSE)
  table[setdiff(names(table), c("id", drop))]
}

load_set <- function(name) {
  switch(name,
    sat12 = {
      key <- items_of("sat12_key.csv")
      as.data.frame(Map(function(x, right) as.integer(x == right), items_of("sat12_raw.csv")[key$item], key$key))
    },
    timss2011 = items_of("timss2011.csv.gz", c("school", "booklet", "weight", "female")),
    verbal_aggression = items_of("verbal_aggression.csv", c("gender", "anger")),
    verbal_aggression_binary = as.data.frame(lapply(load_set("verbal_aggression"), pmin, 1)),
    bfi_a = items_of("bfi.csv")[paste0("A", 1:5)],
    bfi_n = items_of("bfi.csv")[paste0("N", 1:5)],
    items_of(paste0(name, ".csv"))
  )
}

answered <- function(data) which(rowSums(!is.na(data)) > 0)

STANDARD <- list(nodes = 121, limit = 8)
WIDE <- list(nodes = 321, limit = 16)
FINE <- list(nodes = 1601, limit = 20)

run <- function(data, grid, model = 1, cycles = 20000, TOL = 1e-8, ...) {
  suppressMessages(mirt(data[answered(data), ], model, ...,
    TOL = TOL, quadpts = grid$nodes, verbose = FALSE,
    technical = list(NCYCLES = cycles, theta_lim = c(-1, 1) * grid$limit)
  ))
}

# The log-likelihood of a fit's estimates without the error of the grid that it was fitted on.
fine_loglik <- function(fit) {
  theta <- matrix(seq(-FINE$limit, FINE$limit, length.out = FINE$nodes))
  data <- extract.mirt(fit, "data")
  chosen <- do.call(cbind, lapply(seq_len(ncol(data)), function(j) outer(data[, j], sort(unique(data[, j])), "==")))
  chosen[is.na(chosen)] <- FALSE
  joint <- chosen %*% t(log(pmax(probtrace(fit, theta), 1e-300)))
  weights <- dnorm(theta, sd = sqrt(variance(fit)))
  peak <- apply(joint, 1, max)
  sum(peak + log(exp(joint - peak) %*% (weights / sum(weights))))
}

variance <- function(fit) coef(fit, simplify = TRUE)$cov[1, 1]

# Columns named as in ogive's item table.
item_table <- function(fit) {
  per_item <- head(coef(fit, IRTpars = TRUE, printSE = TRUE), -1)
  columns <- list()
  for (parameter in colnames(per_item[[1]])) {
    name <- if (parameter == "g") "c" else parameter
    values <- matrix(sapply(per_item, function(item) item[, parameter]), ncol = length(per_item))
    has_se <- nrow(values) == 2 && !all(is.na(values[2, ]))
    if (name %in% c("c", "u") && !has_se && all(values[1, ] == (name == "u"))) next
    columns[[name]] <- signif(values[1, ], 6)
    if (has_se) columns[[paste0("se_", name)]] <- signif(values[2, ], 4)
  }
  columns
}

summarise <- function(fit, grid) {
  list(
    grid = grid,
    converged = extract.mirt(fit, "converged"),
    cycles = extract.mirt(fit, "iterations"),
    loglik = round(extract.mirt(fit, "logLik"), 4),
    loglik_fine = round(fine_loglik(fit), 4),
    n_params = extract.mirt(fit, "nest"),
    aic = round(extract.mirt(fit, "AIC"), 4),
    bic = round(extract.mirt(fit, "BIC"), 4),
    variance = signif(variance(fit), 6),
    items = item_table(fit)
  )
}

scores <- function(fit, data, grid) {
  score <- function(...) fscores(fit, ..., quadpts = grid$nodes, theta_lim = c(-1, 1) * grid$limit)
  eap <- score(full.scores.SE = TRUE)
  # Evenly spaced in rank, so that both extremes are among them.
  rows <- answered(data)[order(eap[, 1])[round(seq(1, nrow(eap), length.out = 60))]]
  rows <- rows[!duplicated(data[rows, ])]
  methods <- lapply(c(eap = "EAP", map = "MAP", ml = "ML", wle = "WLE"), function(method) {
    table <- score(method = method, response.pattern = as.matrix(data[rows, ]))
    list(theta = round(table[, "F1"], 4), se = round(table[, "SE_F1"], 4))
  })
  list(scores = c(list(rows = rows - 1), methods), empirical_reliability = round(unname(empirical_rxx(eap)), 5))
}

at_optimum <- function(data, ...) {
  grid <- STANDARD
  fit <- run(data, grid, ..., SE = TRUE, SE.type = "Oakes")
  error <- extract.mirt(fit, "logLik") - fine_loglik(fit)
  if (abs(error) > 0.001) {
    message("  the standard grid is off by ", signif(error, 3), ": refitting on the wide one")
    grid <- WIDE
    fit <- run(data, grid, ..., SE = TRUE, SE.type = "Oakes")
  }
  result <- c(summarise(fit, grid), scores(fit, data, grid))
  # marginal_rxx integrates over N(0, 1) whatever the fitted variance, so it is no reference for Rasch.
  if (variance(fit) == 1) result$marginal_reliability <- round(marginal_rxx(fit), 5)
  if (variance(fit) == 1 && ncol(data) <= 40) {
    factors <- summary(fit, verbose = FALSE)
    result$loadings <- lapply(list(loading = factors$rotF, se = factors$SE.F, communality = factors$h2),
                              function(column) signif(c(column), 5))
  }
  result
}

# Without priors these rarely converge: what R reaches is a floor for the log-likelihood.
as_far_as_it_gets <- function(data, itemtype) {
  cycles <- if (ncol(data) > 100) 500 else 3000
  summarise(suppressWarnings(run(data, STANDARD, itemtype = itemtype, cycles = cycles)), STANDARD)
}

# The log-likelihood that mirt reaches under each shape of the trait.
shapes <- function(data) {
  lapply(list(histogram = "empiricalhist", "davidian-4" = "Davidian-4"), function(shape) {
    fit <- suppressWarnings(mirt(data[answered(data), ], 1, dentype = shape, quadpts = 121, TOL = 1e-6, verbose = FALSE,
                                 technical = list(NCYCLES = 1500, theta_lim = c(-8, 8))))
    round(extract.mirt(fit, "logLik"), 4)
  })
}

fixed_guessing <- function(data) at_optimum(data, itemtype = "2PL", guess = 0.2)
one_slope <- function(data) {
  at_optimum(data, model = sprintf("F1 = 1-%1$d\nCONSTRAIN = (1-%1$d, a1)", ncol(data)), itemtype = "2PL")
}

BINARY <- c("lsat7", "chess", "sat12", "ability", "fraction", "read_testlets", "verbal_aggression_binary",
            "credential", "timss2011")
ORDERED <- c("science", "verbal_aggression", "bfi_a", "bfi_n")

recordings <- list(
  "densities" = list(c("chess", "science", "ability", "bfi_n"), shapes),
  "3pl" = list(BINARY, function(data) as_far_as_it_gets(data, "3PL")),
  "4pl" = list(BINARY, function(data) as_far_as_it_gets(data, "4PL")),
  "2pl" = list(BINARY, function(data) at_optimum(data, itemtype = "2PL")),
  "graded" = list(ORDERED, function(data) at_optimum(data, itemtype = "graded")),
  "3pl-fixed-c" = list("lsat7", fixed_guessing),
  "rasch" = list(BINARY, function(data) at_optimum(data, itemtype = "Rasch")),
  "1pl" = list(BINARY, one_slope)
)

wanted <- commandArgs(trailingOnly = TRUE)
dir.create(file.path(here, "mirt"), showWarnings = FALSE)
for (recording in if (length(wanted)) wanted else names(recordings)) {
  lines <- sapply(recordings[[recording]][[1]], function(name) {
    seconds <- system.time(result <- recordings[[recording]][[2]](load_set(name)))[["elapsed"]]
    message(sprintf("%s, %s: %.4f (fine grid %.4f), %d cycles, converged %s, %.0f s", recording, name,
                    result$loglik, result$loglik_fine, result$cycles, result$converged, seconds))
    result$version <- as.character(packageVersion("mirt"))
    sprintf('"%s": %s', name, jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "string"))
  })
  writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(here, "mirt", paste0(recording, ".json")))
}
