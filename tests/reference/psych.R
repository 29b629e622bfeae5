# Records R psych's classical statistics on the real data, so that the tests need no R.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/psych.R
#
# Writes psych.json beside this file. The data sets are those of datasets.py. Needs psych and jsonlite.
real_data <- Sys.getenv("OGIVE_REAL_DATA")
if (!nzchar(real_data)) stop("set OGIVE_REAL_DATA to the folder of real response data")
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
answers <- function(name) read.csv(file.path(real_data, paste0(name, ".csv")), check.names = FALSE)[-1]

sets <- sapply(c("lsat7", "chess", "ability", "science", "read_testlets"), answers, simplify = FALSE)
sets$bfi_a <- answers("bfi")[paste0("A", 1:5)]
sets$bfi_n <- answers("bfi")[paste0("N", 1:5)]

record <- function(x) {
  found <- psych::alpha(x, warnings = FALSE)
  list(
    alpha = found$total$raw_alpha,
    omega = psych::omega(x, 1, flip = FALSE, plot = FALSE)$omega.tot,
    n = found$item.stats$n, sd = found$item.stats$sd, item_rest = found$item.stats$r.drop,
    alpha_if_deleted = found$alpha.drop$raw_alpha
  )
}
results <- suppressWarnings(suppressMessages(lapply(sets, record)))
results$version <- as.character(packageVersion("psych"))
writeLines(jsonlite::toJSON(results, auto_unbox = TRUE, digits = 9, pretty = TRUE), file.path(here, "psych.json"))
