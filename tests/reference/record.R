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
  if (startsWith(name, "simulated_")) {
    return(read.csv(file.path(here, "simulated", paste0(sub("simulated_", "", name), ".csv"))))
  }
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

# One item's parameters in ogive's terms, from mirt's own.
in_our_terms <- function(par, itemtype) {
  numbered <- function(letter, values) setNames(values, paste0(letter, seq_along(values)))
  having <- function(letters) unname(par[grep(paste0("^", letters, "[1-9]"), names(par))])
  a <- par[["a1"]]
  switch(itemtype,
    "2PL" = c(a = a, b = -par[["d"]] / a),
    "3PL" = c(a = a, b = -par[["d"]] / a, c = plogis(par[["g"]])),
    "5PL" = c(a = a, b = -par[["d"]] / a, s = exp(par[["logS"]])),
    graded = c(a = a, numbered("b", -having("d") / a)),
    Rasch = ,
    gpcm = c(a = a, numbered("b", -diff(c(0, having("d"))) / a)),
    rsm = numbered("b", having("b") - par[["c"]]),
    nominal = c(numbered("a", a * having("ak")), numbered("d", having("d")))
  )
}

# The table of item_table for models that mirt reports in other terms, with errors by the delta method.
converted_table <- function(fit) {
  all <- mod2values(fit)
  all$value[all$name == "g"] <- qlogis(all$value[all$name == "g"])
  covariance <- vcov(fit)
  # A column's name lists the numbers of the parameters that share it.
  members <- lapply(strsplit(colnames(covariance), ".", fixed = TRUE), function(parts) as.integer(parts[-1]))
  convert <- function(item, itemtype) {
    own <- all[all$item == item, ]
    at <- function(move) in_our_terms(setNames(own$value + move, own$name), itemtype)
    jacobian <- sapply(members, function(numbers) {
      move <- 1e-6 * (own$parnum %in% numbers)
      (at(move) - at(-move)) / 2e-6
    })
    se <- sqrt(rowSums((jacobian %*% covariance) * jacobian))
    c(signif(at(0), 6), setNames(signif(se, 4), paste0("se_", names(se)))[se > 0])
  }
  rows <- Map(convert, extract.mirt(fit, "itemnames"), extract.mirt(fit, "itemtype"))
  sapply(unique(unlist(lapply(rows, names))), function(column) unname(sapply(rows, `[`, column)), simplify = FALSE)
}

# The options of the nominal items one after another, centred within each item.
option_table <- function(fit) {
  per_item <- coef(fit, IRTpars = TRUE, printSE = TRUE)[which(extract.mirt(fit, "itemtype") == "nominal")]
  column <- function(row, letter) {
    signif(unname(unlist(lapply(per_item, function(item) item[row, startsWith(colnames(item), letter)]))), 6)
  }
  list(slope = column(1, "a"), se_slope = column(2, "a"), intercept = column(1, "c"), se_intercept = column(2, "c"))
}

summarise <- function(fit, grid, table = item_table) {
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
    items = table(fit)
  )
}

# mirt's search for a score often fails on its rating scale items, but not on the same curves as partial credit items.
as_partial_credit <- function(fit) {
  data <- extract.mirt(fit, "data")
  found <- coef(fit, simplify = TRUE)$items
  steps <- found[, startsWith(colnames(found), "b")] - found[, "c"]
  values <- mirt(data, 1, "Rasch", pars = "values")
  values$value[grepl("^d[1-9]", values$name)] <- -apply(steps, 1, cumsum)
  values$value[values$name == "COV_11"] <- variance(fit)
  mirt(data, 1, "Rasch", pars = values, TOL = NaN, verbose = FALSE)
}

scores <- function(fit, data, grid) {
  if (all(extract.mirt(fit, "itemtype") == "rsm")) fit <- as_partial_credit(fit)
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

at_optimum <- function(data, ..., converted = FALSE) {
  grid <- STANDARD
  fit <- run(data, grid, ..., SE = TRUE, SE.type = "Oakes")
  error <- extract.mirt(fit, "logLik") - fine_loglik(fit)
  if (abs(error) > 0.001) {
    message("  the standard grid is off by ", signif(error, 3), ": refitting on the wide one")
    grid <- WIDE
    fit <- run(data, grid, ..., SE = TRUE, SE.type = "Oakes")
  }
  result <- c(summarise(fit, grid, if (converted) converted_table else item_table), scores(fit, data, grid))
  # marginal_rxx integrates over N(0, 1) whatever the fitted variance, so it is no reference for Rasch.
  if (variance(fit) == 1) result$marginal_reliability <- round(marginal_rxx(fit), 5)
  if ("nominal" %in% extract.mirt(fit, "itemtype")) result$options <- option_table(fit)
  if (converted && !anyNA(data)) {
    totals <- fscores(fit, method = "EAPsum", full.scores = FALSE, verbose = FALSE,
                      quadpts = grid$nodes, theta_lim = c(-1, 1) * grid$limit)
    result$totals <- list(theta = round(totals$F1, 4), se = round(totals$SE_F1, 4))
  }
  if (!converted && variance(fit) == 1 && ncol(data) <= 40) {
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
family <- function(itemtype) function(data) at_optimum(data, itemtype = itemtype, converted = TRUE)
one_guessing <- function(data) {
  model <- sprintf("F1 = 1-%1$d\nCONSTRAIN = (1-%1$d, g)", ncol(data))
  at_optimum(data, model = model, itemtype = "3PL", converted = TRUE)
}

# The logistic positive exponent model is mirt's 5PL with its asymptotes held at 0 and 1.
exponent_model <- function(data) sprintf("F1 = 1-%1$d\nFIXED = (1-%1$d, g), (1-%1$d, u)", ncol(data))
# Left free, mirt's exponents overflow on most of these sets, so it also tries with bounds. The better fit counts.
free_exponent <- function(data) {
  bounds <- sprintf("\nLBOUND = (1-%1$d, logS, -2)\nUBOUND = (1-%1$d, logS, 3)", ncol(data))
  fits <- lapply(paste0(exponent_model(data), c("", bounds)), function(model) {
    suppressWarnings(run(data, STANDARD, model, itemtype = "5PL", cycles = 400))
  })
  best <- fits[[which.max(sapply(fits, fine_loglik))]]
  summarise(best, STANDARD, function(fit) list(s = signif(exp(coef(fit, simplify = TRUE)$items[, "logS"]), 6)))
}
fixed_exponent <- function(data) {
  model <- sprintf("%1$s, (1-%2$d, logS)\nSTART = (1-%2$d, logS, %3$.15f)", exponent_model(data), ncol(data), log(2))
  # No scores: for this model mirt's do not converge.
  summarise(run(data, STANDARD, model, itemtype = "5PL", SE = TRUE, SE.type = "Oakes"), STANDARD, converted_table)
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
  "1pl" = list(BINARY, one_slope),
  "gpcm" = list(ORDERED, family("gpcm")),
  "pcm" = list(ORDERED, family("Rasch")),
  "rsm" = list(ORDERED, family("rsm")),
  "nominal" = list(c("simulated_nominal", "science", "bfi_n"), family("nominal")),
  "mixed" = list("simulated_mixed", family(rep(c("2PL", "graded", "gpcm", "nominal"), 2))),
  "3pl-shared-c" = list(c("simulated_guessed", "sat12"), one_guessing),
  "lpe-fixed-s" = list("lsat7", fixed_exponent),
  "lpe" = list(c("lsat7", "read_testlets", "chess"), free_exponent)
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
