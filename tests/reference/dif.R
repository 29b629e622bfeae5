# Records R mirt's likelihood-ratio DIF statistics on the real data sets, as mirt/dif.json.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/dif.R
#
# Each statistic compares two multipleGroup fits: with and without the studied item's parameters by group.
# The items in `free` differ by group in both, and all others are shared.
suppressMessages(library(mirt))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
load_set <- function(name) read.csv(file.path(Sys.getenv("OGIVE_REAL_DATA"), name))

record <- function(data, group, itemtype, studied, free = character()) {
  loglik <- function(own) {
    shared <- c(setdiff(names(data), own), "free_means", "free_var")
    extract.mirt(multipleGroup(
      data, 1, factor(group), itemtype = itemtype, invariance = shared, quadpts = 61, TOL = 2e-5,
      verbose = FALSE, technical = list(NCYCLES = 5000, theta_lim = c(-6, 6))
    ), "logLik")
  }
  base <- loglik(free)
  stat <- sapply(studied, function(item) {
    2 * abs(loglik(if (item %in% free) setdiff(free, item) else c(free, item)) - base)
  }, simplify = FALSE)
  list(free = I(free), stat = stat)
}

verbal <- load_set("verbal_aggression.csv")
bfi <- load_set("bfi.csv")
timss <- load_set("timss2011.csv.gz")
ratings <- verbal[2:25]
binary <- as.data.frame(1 * (ratings > 0))
some <- c("S1WantCurse", "S2WantShout", "S2DoCurse", "S2DoScold", "S3DoCurse")
neuroticism <- paste0("N", 1:5)
rated <- bfi[!is.na(bfi$education), ]

recordings <- list(
  "verbal/2pl" = function() record(binary, verbal$gender, "2PL", some),
  "verbal/graded" = function() record(ratings, verbal$gender, "graded", some[2:4]),
  "bfi/graded" = function() record(bfi[neuroticism], bfi$gender, "graded", neuroticism),
  "verbal/rasch" = function() record(binary, verbal$gender, "Rasch", some[2:3]),
  "verbal/anchored" = function() record(binary, verbal$gender, "2PL", some[1:2], free = some[2:4]),
  "bfi/education" = function() record(rated[neuroticism], rated$education, "gpcm", "N4"),
  "timss/2pl" = function() record(timss[-(1:5)], timss$female, "2PL", c("M031346A", "M051305"))
)
found <- list()
for (name in names(recordings)) {
  found[[name]] <- recordings[[name]]()
  jsonlite::write_json(found, file.path(here, "mirt", "dif.json"), auto_unbox = TRUE, digits = 4, pretty = TRUE)
}
