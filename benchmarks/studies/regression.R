# Times one peer's latent regression, with or without schools, at its default settings.
# regression.py gives it the file, the peer, the model and the number of levels.
given <- commandArgs(TRUE)
table <- read.csv("table.csv")
answers <- table[startsWith(names(table), "q")]
persons <- transform(table[c("x", "w", "school")], school = factor(school))
rasch <- given[2] == "rasch"
type <- if (rasch) "Rasch" else "2PL"
suppressPackageStartupMessages(library(given[1], character.only = TRUE))

fit <- switch(paste(given[1], given[3]),
  "TAM 1" = function() (if (rasch) tam.mml else tam.mml.2pl)(answers, Y = persons[1:2], verbose = FALSE)$beta[2],
  "mirt 1" = function() coef(mirt(answers, 1, type, covdata = persons, formula = ~ x + w, verbose = FALSE))$lr.betas[2],
  "mirt 2" = function() coef(mixedmirt(
    answers, persons, 1, ~ 0 + items, itemtype = type, lr.fixed = ~ x + w, lr.random = ~ 1 | school,
    SE = FALSE, calcLL = FALSE, verbose = FALSE
  ))$lr.betas[2],
  "lme4 2" = function() {
    long <- data.frame(y = unlist(answers), item = factor(col(answers)), id = c(row(answers)), persons, row.names = NULL)
    fixef(glmer(y ~ 0 + item + x + w + (1 | id) + (1 | school), long, binomial))[["x"]]
  }
)
times <- c()
while (length(times) < 3 && sum(times) < 1.5) times <- c(times, system.time(found <- fit())[["elapsed"]])
cat("\n", min(times), found)
