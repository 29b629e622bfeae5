# Writes the simulated data sets in simulated/, on which record.R and the parity tests both work.
#
#   Rscript tests/reference/simulate.R
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
set.seed(1)

# Each kind of item gives a persons x categories table of probabilities, up to a factor for each person.
differences <- function(above) cbind(1, above) - cbind(above, 0)
graded <- function(theta, size) {
  differences(plogis(runif(1, 1, 2) * outer(theta, runif(1, -1, 1) + seq_len(size - 1) - size / 2, "-")))
}
divided <- function(theta, slopes) exp(outer(theta, slopes) + rep(runif(length(slopes), -0.7, 0.7), each = length(theta)))
gpcm <- function(theta, size) divided(theta, runif(1, 0.5, 1.2) * seq_len(size))
nominal <- function(theta, size) divided(theta, c(0, runif(size - 2, -0.8, 1.2), runif(1, 1.3, 2.2)))
guessed <- function(theta, size) differences(0.2 + 0.8 * plogis(runif(1, 1.4, 2.4) * (theta - runif(1, -0.8, 1.2))))

write_set <- function(name, kinds, sizes, persons = 1000, missing = 0.05) {
  theta <- rnorm(persons)
  answers <- mapply(function(kind, size) {
    apply(get(kind)(theta, size), 1, function(chances) sample(size, 1, prob = chances) - 1)
  }, kinds, sizes)
  answers[runif(length(answers)) < missing] <- NA
  colnames(answers) <- paste0("q", seq_along(sizes))
  write.csv(answers, file.path(here, "simulated", paste0(name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
}

write_set("nominal", "nominal", c(4, 3, 5, 4, 4, 3, 5, 4))
write_set("mixed", rep(c("graded", "graded", "gpcm", "nominal"), 2), c(2, 4, 3, 4, 2, 3, 5, 3))
write_set("guessed", "guessed", rep(2, 10), missing = 0)

# Two factors that correlate 0.4. Each has half of the items, and the first item loads on both.
write_factors <- function(name, items, size, persons = 1000) {
  theta <- matrix(rnorm(2 * persons), persons) %*% chol(matrix(c(1, 0.4, 0.4, 1), 2))
  answers <- sapply(seq_len(items), function(item) {
    line <- theta %*% if (item == 1) c(0.8, 0.5) else c(item <= items / 2, item > items / 2)
    apply(graded(c(line), size), 1, function(chances) sample(size, 1, prob = chances) - 1)
  })
  answers[runif(length(answers)) < 0.05] <- NA
  colnames(answers) <- paste0("q", seq_len(items))
  write.csv(answers, file.path(here, "simulated", paste0(name, ".csv")), row.names = FALSE, quote = FALSE, na = "")
}

write_factors("factors_binary", 12, 2)
write_factors("factors_graded", 8, 4)
