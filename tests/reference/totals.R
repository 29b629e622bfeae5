# Records R mirt's sum-score tables (fscores with method "EAPsum") for tests with made-up parameters.
#
#   Rscript tests/reference/totals.R
#
# Writes totals.json: each test's items, in mirt's own parameters, and its table.
suppressPackageStartupMessages(library(mirt))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
set.seed(1)

made_up <- function(type, k) {
  a <- runif(1, 0.6, 2.2)
  numbered <- function(letter, values, from) setNames(values, paste0(letter, seq_along(values) + from - 1))
  round(switch(type,
    "2PL" = c(a1 = a, d = rnorm(1)),
    "3PL" = c(a1 = a, d = rnorm(1), g = runif(1, 0.1, 0.3)),
    graded = c(a1 = a, numbered("d", rnorm(1) + k / 2 - cumsum(runif(k - 1, 0.5, 1.5)), 1)),
    gpcm = c(a1 = a, numbered("d", rnorm(k - 1), 1)),
    nominal = c(a1 = 1, numbered("ak", cumsum(runif(k - 1, 0.2, 1)), 1), numbered("d", rnorm(k - 1), 1))
  ), 3)
}

record <- function(types, sizes) {
  items <- Map(made_up, types, sizes, USE.NAMES = FALSE)
  data <- as.data.frame(lapply(sizes, function(k) sample(k, 200, replace = TRUE) - 1))
  names(data) <- paste0("q", seq_along(types))
  values <- mirt(data, 1, itemtype = types, pars = "values")
  for (j in seq_along(items)) {
    for (name in names(items[[j]])) {
      values$value[values$item == names(data)[j] & values$name == name] <- items[[j]][[name]]
    }
  }
  values$est <- FALSE
  model <- mirt(data, 1, itemtype = types, pars = values, TOL = NaN, verbose = FALSE)
  table <- fscores(model, method = "EAPsum", full.scores = FALSE, quadpts = 401, theta_lim = c(-10, 10), verbose = FALSE)
  list(
    items = Map(function(type, item) c(type = type, as.list(item)), types, items, USE.NAMES = FALSE),
    theta = table$F1, se = table$SE_F1, share = table$expected / nrow(data)
  )
}

tables <- list(
  binary = record(rep(c("2PL", "3PL"), 6), rep(2, 12)),
  graded = record(rep("graded", 5), c(5, 4, 3, 5, 6)),
  gpcm = record(rep("gpcm", 5), c(5, 4, 3, 5, 6)),
  nominal = record(rep("nominal", 5), c(4, 4, 3, 5, 4)),
  mixed = record(c("2PL", "graded", "3PL", "gpcm", "nominal", "2PL"), c(2, 4, 2, 3, 4, 2))
)
writeLines(jsonlite::toJSON(tables, digits = 9, auto_unbox = TRUE), file.path(here, "totals.json"))
