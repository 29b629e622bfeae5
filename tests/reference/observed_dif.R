# Records observed_dif.json: Rscript tests/reference/observed_dif.R DATA_FOLDER
# Mantel-Haenszel by mantelhaen.test, and logistic DIF by glm and MASS::polr, matched within booklets.
folder <- commandArgs(TRUE)[1]
here <- dirname(sub("--file=", "", grep("--file=", commandArgs(), value = TRUE)))
read <- function(name) read.csv(file.path(folder, name), row.names = 1)

# Mantel's test and its generalisation are the score test of a conditional model. With two score categories
# that is mantelhaen.test; with more, the moments of the groups' score sums are taken stratum by stratum.
mean_scores <- function(y, group, stratum) {
  parts <- lapply(split(seq_along(y), stratum, drop = TRUE), function(i) {
    z <- model.matrix(~group)[i, -1, drop = FALSE]
    list(sum = (length(i) - 1) * cov(z, y[i]), variance = (length(i) - 1) * cov(z) * var(y[i]))
  })
  sums <- Reduce(`+`, lapply(parts, `[[`, "sum"))
  c(t(sums) %*% solve(Reduce(`+`, lapply(parts, `[[`, "variance")), sums))
}

one_item <- function(y, total, group, form) {
  stratum <- paste(form, total)
  shared <- stratum %in% stratum[duplicated(stratum)]
  binary <- length(unique(y)) == 2
  found <- if (binary) {
    test <- mantelhaen.test(group[shared], factor(-y[shared]), factor(stratum[shared]))
    c(list(mh = unname(test$statistic)), if (nlevels(group) == 2) {
      list(odds_ratio = unname(test$estimate), se_log = diff(log(test$conf.int)) / 2 / qnorm(0.975))
    })
  } else {
    list(mh = mean_scores(y[shared], group[shared], stratum[shared]))
  }
  total <- total - ave(total, form)
  form <- factor(form)
  base <- if (nlevels(form) > 1) "form * total" else "total"
  deviances <- sapply(c("1", paste0(base, c("", "+ group", "+ group + group:total"))), function(terms) {
    formula <- as.formula(paste("factor(y) ~", terms))
    if (binary) deviance(glm(formula, binomial, control = list(epsilon = 1e-12, maxit = 100)))
    else deviance(MASS::polr(formula, control = list(reltol = 1e-14, maxit = 1000)))
  }, USE.NAMES = FALSE)
  r2 <- (1 - exp((deviances - deviances[1]) / length(y))) / (1 - exp(-deviances[1] / length(y)))
  c(found, uniform = deviances[2] - deviances[3], nonuniform = deviances[3] - deviances[4], r2_change = r2[4] - r2[2])
}

all_items <- function(items, group, form = rep(1, nrow(items)), anchors = names(items)) {
  lapply(setNames(nm = names(items)), function(name) {
    rows <- !is.na(items[[name]])
    total <- rowSums(items[union(anchors, name)], na.rm = TRUE)
    one_item(items[rows, name], total[rows], factor(group[rows]), form[rows])
  })
}

verbal <- read("verbal_aggression.csv")
binary <- as.data.frame((verbal[1:24] > 0) + 0)
bfi <- read("bfi.csv")
bfi <- bfi[complete.cases(bfi[paste0("N", 1:5)]), ]
schooled <- bfi[!is.na(bfi$education), ]
timss <- read("timss2011.csv.gz")
results <- list(
  verbal = all_items(verbal[1:24], verbal$gender),
  verbal_binary = all_items(binary, verbal$gender),
  verbal_binary_anchored = all_items(binary, verbal$gender, anchors = names(binary)[1:12]),
  verbal_binary_anger = all_items(binary, findInterval(verbal$anger, c(18, 22))),
  bfi = all_items(bfi[paste0("N", 1:5)], bfi$gender),
  bfi_education = all_items(schooled[paste0("N", 1:5)], schooled$education),
  timss = all_items(timss[-(1:4)], timss$female, timss$booklet)
)
jsonlite::write_json(lapply(results, function(items) do.call(rbind, lapply(unname(items), as.data.frame))),
                     file.path(here, "observed_dif.json"), dataframe = "columns", digits = I(8))
