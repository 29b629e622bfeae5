# Records sirt's linking constants for two simulated sets of item parameters.
# Run from the repository's root: Rscript tests/reference/linking.R
set.seed(7)
item <- paste0("q", 1:15)
old <- data.frame(item, a = round(runif(15, 0.7, 2), 3), b = round(rnorm(15), 3))
new <- data.frame(
  item,
  a = round(old$a * 1.2 * exp(rnorm(15, 0, 0.08)), 3),
  b = round((old$b - 0.5) / 1.2 + rnorm(15, 0, 0.1), 3)
)
# equating.rasch compares curves on its first form's scale, and its constant is minus the intercept.
rasch <- sirt::equating.rasch(old[c("item", "b")], new[c("item", "b")])$B.est
both <- rbind(data.frame(study = "1", old), data.frame(study = "2", new))
haebara <- sirt::linking.haebara(both)$pars
jsonlite::write_json(
  list(
    sirt = as.character(packageVersion("sirt")), old = old, new = new,
    rasch = as.list(-rasch), haebara = list(slope = haebara$sigma[2], intercept = haebara$mu[2])
  ),
  "tests/reference/linking.json", digits = 8, auto_unbox = TRUE, dataframe = "columns"
)
