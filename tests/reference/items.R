# Records R mirt's item and person fit on the complete real data sets, as mirt/items.json.
#
#   OGIVE_REAL_DATA=folder Rscript tests/reference/items.R
#
# Keys are "data set/model". Incomplete rows are dropped, and 40 evenly spaced persons are kept.
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
# record.R up to its list of recordings: the data sets, the grids and `run`.
shared <- readLines(file.path(here, "record.R"))
eval(parse(text = shared[seq_len(grep("^recordings <- ", shared) - 1)]))

record <- function(name, model) {
  data <- na.omit(load_set(name))
  grid <- switch(name, fraction = WIDE, credential = list(nodes = 161, limit = 7), STANDARD)
  fit <- run(data, grid, itemtype = switch(model,
    rasch = , pcm = "Rasch", "2pl" = "2PL", mixed = c("graded", "gpcm", "nominal", "gpcm", "graded"), model
  ))
  range <- c(-1, 1) * grid$limit
  eap <- fscores(fit, quadpts = grid$nodes, theta_lim = range)
  totals <- itemfit(fit, "S_X2", quadpts = grid$nodes, theta_lim = range)
  items <- itemfit(fit, "infit", Theta = eap)
  rows <- round(seq(1, nrow(data), length.out = 40))
  persons <- personfit(fit, Theta = eap)[rows, ]
  short <- function(columns) lapply(columns, signif, 6)
  list(
    items = short(list(s_x2 = totals$S_X2, df = totals$df.S_X2, p = totals$p.S_X2,
                       infit = items$infit, outfit = items$outfit)),
    rows = rows - 1,
    persons = short(list(lz = persons$Zh, infit = persons$infit, outfit = persons$outfit)),
    version = as.character(packageVersion("mirt"))
  )
}

binary <- c("lsat7", "chess", "sat12", "fraction", "read_testlets", "verbal_aggression_binary", "ability")
keys <- c(paste0(c("science", "verbal_aggression", "bfi_a", "bfi_n"), "/graded"), paste0(binary, "/2pl"),
          paste0(c("lsat7", "chess", "read_testlets"), "/rasch"), "credential/2pl",
          paste0("bfi_n/", c("gpcm", "pcm", "rsm", "nominal", "mixed")), "science/gpcm", "verbal_aggression/rsm")
lines <- sapply(keys, function(key) {
  result <- do.call(record, as.list(strsplit(key, "/")[[1]]))
  sprintf('"%s": %s', key, jsonlite::toJSON(result, auto_unbox = TRUE, digits = NA, na = "null"))
})
writeLines(c("{", paste(lines, collapse = ",\n"), "}"), file.path(here, "mirt", "items.json"))
