# Records R mirt's multi-group and fixed-anchor fits: Rscript groups.R FOLDER_OF_REAL_DATA > mirt/groups.json
suppressMessages(library(mirt))
folder <- commandArgs(TRUE)[1]
verbal <- read.csv(file.path(folder, "verbal_aggression.csv"))
bfi <- read.csv(file.path(folder, "bfi.csv"))
timss <- read.csv(file.path(folder, "timss2011.csv.gz"))
ratings <- verbal[2:25]
binary <- as.data.frame((ratings > 0) * 1)
worry <- bfi[paste0("N", 1:5)]
schooled <- !is.na(bfi$education)

settings <- list(TOL = 1e-8, quadpts = 121, verbose = FALSE, technical = list(theta_lim = c(-8, 8), NCYCLES = 20000))

recorded <- function(fit, tables, se) {
  column <- function(row) lapply(tables, function(group) lapply(group, function(item) unname(item[row, ])))
  list(
    loglik = logLik(fit), n_params = extract.mirt(fit, "nest"), converged = extract.mirt(fit, "converged"),
    values = column("par"), se = if (se) column("SE")
  )
}

by_group <- function(data, group, type, invariance, se = TRUE) {
  fit <- do.call(multipleGroup, c(list(data, 1, factor(group), itemtype = type, invariance = invariance, SE = se), settings))
  message(type, " ", logLik(fit))
  recorded(fit, coef(fit, printSE = se), se)
}

levels_of <- function(data, group, type, free) {
  linked <- c("free_means", "free_var")
  list(
    scalar = by_group(data, group, type, c(linked, names(data))),
    partial = by_group(data, group, type, c(linked, setdiff(names(data), free))),
    metric = by_group(data, group, type, c("slopes", "free_var"), se = FALSE),
    configural = by_group(data, group, type, "", se = FALSE)
  )
}

# The first `n` items are held at the estimates from the `old` persons, and the others are fitted to the rest.
anchored <- function(data, old, type, n) {
  table <- mod2values(do.call(mirt, c(list(data[old, ], 1, type), settings)))
  held <- table$item %in% names(data)[1:n]
  table$value[held] <- round(table$value[held], 3)
  table$est[held] <- FALSE
  table$est[table$item == "GROUP"] <- TRUE
  fit <- do.call(mirt, c(list(data[!old, ], 1, type, pars = table, SE = TRUE), settings))
  recorded(fit, list(all = coef(fit, printSE = TRUE)), TRUE)
}

shifted <- c("S2WantShout", "S2DoCurse", "S3DoCurse")
maths <- timss[!is.na(timss$female), ]
fits <- list(
  binary = levels_of(binary, verbal$gender, "2PL", shifted),
  graded = levels_of(ratings, verbal$gender, "graded", shifted),
  gender = levels_of(worry, bfi$gender, "graded", "N5"),
  education = levels_of(worry[schooled, ], bfi$education[schooled], "graded", "N5"),
  timss = list(scalar = by_group(maths[-(1:5)], maths$female, "2PL", c("free_means", "free_var", names(maths)[-(1:5)]), se = FALSE)),
  anchored = list(
    binary = anchored(binary, verbal$gender == "female", "2PL", 12),
    graded = anchored(worry, bfi$gender == 2, "graded", 3)
  )
)
cat(jsonlite::toJSON(fits, digits = 6, auto_unbox = TRUE, null = "null", na = "null"), "\n")
