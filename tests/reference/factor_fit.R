# Records R mirt's overall fit and pair statistics for models of several factors, on complete simulated rows:
#
#   Rscript tests/reference/factor_fit.R > tests/reference/mirt/factor_fit.json
#
# Pairs run (1, 2), (1, 3), and so on.
suppressMessages(library(mirt))
here <- dirname(sub("^--file=", "", grep("^--file=", commandArgs(), value = TRUE)))
simulated <- function(name) na.omit(read.csv(file.path(here, "simulated", paste0(name, ".csv"))))

record <- function(data, model, nodes, type = "M2*") {
  fit <- mirt(data, model, TOL = 1e-6, quadpts = nodes, verbose = FALSE, technical = list(NCYCLES = 5000))
  overall <- M2(fit, type = type, quadpts = nodes)
  pairs <- function(table) table[lower.tri(table)]
  eap <- fscores(fit, quadpts = nodes)
  list(
    loglik = logLik(fit), stat = overall[[1]], df = overall$df, rmsea = overall$RMSEA, srmsr = overall$SRMSR,
    q3 = pairs(residuals(fit, type = "Q3", Theta = eap, verbose = FALSE)),
    x2 = abs(pairs(residuals(fit, type = "LD", verbose = FALSE)))
  )
}

# Two explored factors, written out so that mirt does not turn the scores away from the items' axes.
explored <- function(items) mirt.model(sprintf("A = 1-%d\nB = 1-%d", items, items - 1))

# A general factor, and a specific one for each of the first two sets of four items.
set.seed(3)
slopes <- cbind(runif(12, 1, 2), diag(3)[, 1:2] %x% rep(1, 4) * runif(12, 0.9, 1.4))
answers <- (matrix(rnorm(4500), 1500) %*% t(slopes) + rlogis(18000) > rep(runif(12, -1, 1), each = 1500)) * 1
colnames(answers) <- paste0("q", 1:12)
write.csv(answers, file.path(here, "simulated", "passages.csv"), row.names = FALSE, quote = FALSE)

cat(jsonlite::toJSON(auto_unbox = TRUE, digits = 6, list(
  exploratory = record(simulated("factors_binary"), explored(12), 41),
  graded = record(simulated("factors_graded"), explored(8), 41, "C2"),
  confirmatory = record(simulated("factors_binary"), mirt.model("A = 1-6\nB = 1, 7-12\nCOV = A*B"), 41),
  bifactor = record(simulated("passages"), mirt.model("G = 1-12\nA = 1-4\nB = 5-8"), 21)
)), "\n")
