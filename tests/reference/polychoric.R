# Records R psych's tetrachoric and polychoric correlations on the real data, so that the tests need no R.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/polychoric.R
#
# Writes polychoric.json beside this file: each matrix's lower triangle by columns. Needs psych and jsonlite.
real_data <- Sys.getenv("OGIVE_REAL_DATA")
if (!nzchar(real_data)) stop("set OGIVE_REAL_DATA to the folder of real response data")
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
answers <- function(file) read.csv(file.path(real_data, file), check.names = FALSE)[-1]
options(mc.cores = 1)

record <- function(file, items = TRUE, smooth = FALSE, columns = identity) {
  x <- columns(answers(file))[items]
  method <- if (max(x, na.rm = TRUE) > 1) psych::polychoric else psych::tetrachoric
  rho <- method(x, smooth = smooth)$rho
  list(file = file, items = colnames(rho), smooth = smooth, rho = rho[lower.tri(rho)])
}
results <- suppressWarnings(suppressMessages(list(
  lsat7 = record("lsat7.csv"),
  chess = record("chess.csv"),
  chess_smoothed = record("chess.csv", smooth = TRUE),
  ability = record("ability.csv"),
  fraction = record("fraction.csv"),
  read_testlets = record("read_testlets.csv"),
  credential = record("credential.csv", 1:20),
  timss2011 = record("timss2011.csv.gz", 1:36, columns = function(x) x[grep("^M", names(x))]),
  science = record("science.csv"),
  verbal_aggression = record("verbal_aggression.csv", columns = function(x) x[grep("^S", names(x))]),
  bfi = record("bfi.csv", columns = function(x) x[grep("^[ACENO][1-5]$", names(x))])
)))
writeLines(jsonlite::toJSON(results, auto_unbox = TRUE, digits = 6, na = "null"), file.path(here, "polychoric.json"))
