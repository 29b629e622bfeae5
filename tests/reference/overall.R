# Records R mirt's overall fit and pair statistics on the real data's complete rows, as mirt/overall.json.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/overall.R
#
# Keys are "data set/model". Pairs run (1, 2), (1, 3), ..., and only the first 40 are kept.
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
# record.R up to its list of recordings: the data sets, the grids and `run`.
shared <- readLines(file.path(here, "record.R"))
eval(parse(text = shared[seq_len(grep("^recordings <- ", shared) - 1)]))

record <- function(name, model) {
  data <- na.omit(load_set(name))
  grid <- if (name == "fraction") WIDE else STANDARD
  fit <- run(data, grid, itemtype = switch(model,
    # Under "gpcm" and "nominal", mirt's C2 differs from a sum over all patterns. Under "gpcmIRT" it agrees.
    gpcm = "gpcmIRT", pcm = "Rasch", mixed = c("graded", "gpcm", "nominal", "gpcm", "graded"), model
  ))
  range <- c(-1, 1) * grid$limit
  overall <- list()
  # The first would need matrices of 14,535 x 14,535.
  if (name != "credential" && !model %in% c("nominal", "mixed")) {
    overall <- M2(fit, type = if (name %in% ORDERED) "C2" else "M2*", quadpts = grid$nodes, theta_lim = range)
    names(overall) <- c("stat", "df", "p", "rmsea", "rmsea_lower", "rmsea_upper", "srmsr", "tli", "cfi")
  }
  ld <- residuals(fit, type = "LD", verbose = FALSE)
  eap <- fscores(fit, quadpts = grid$nodes, theta_lim = range)
  pairs <- function(table) signif(head(table[lower.tri(table)], 40), 6)
  q3 <- residuals(fit, type = "Q3", Theta = eap, verbose = FALSE)
  c(lapply(overall, signif, 7), list(
    q3 = pairs(q3),
    q3_mean = signif(mean(q3[lower.tri(q3)]), 6),
    x2 = pairs(ld * sign(t(ld))),
    version = as.character(packageVersion("mirt"))
  ))
}

binary <- c("lsat7", "chess", "sat12", "fraction", "read_testlets", "verbal_aggression_binary", "ability")
cases <- rbind(
  expand.grid(name = binary, model = c("2PL", "Rasch"), stringsAsFactors = FALSE),
  data.frame(name = "credential", model = "2PL"),
  data.frame(name = ORDERED, model = "graded"),
  data.frame(name = "bfi_n", model = c("gpcm", "pcm", "rsm", "nominal", "mixed")),
  data.frame(name = "verbal_aggression", model = "rsm")
)
lines <- mapply(function(name, model) {
  sprintf('"%s/%s": %s', name, tolower(model), jsonlite::toJSON(record(name, model), auto_unbox = TRUE, digits = NA))
}, cases$name, cases$model)
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(here, "mirt", "overall.json"))
