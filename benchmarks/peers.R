# Times one R package. The arguments and the output are those of worker.py. Needs jsonlite.
groups <- function(responses) rep(c("a", "b"), each = nrow(responses) / 2)
halves <- function(responses) lapply(c("a", "b"), function(group) responses[groups(responses) == group, ])
two_groups <- function(responses, shared = colnames(responses), ...) {
  multipleGroup(responses, 1, groups(responses), invariance = c(shared, "free_means", "free_var"), verbose = FALSE, ...)
}
tam_fits <- function(responses, model) lapply(halves(responses), TAM::tam.mml.2pl, verbose = FALSE)

peers <- list(
  mirt = list(
    models = c(rasch = "Rasch", "2pl" = "2PL", "3pl" = "3PL", "4pl" = "4PL", lpe = "5PL",
               graded = "graded", gpcm = "gpcm", pcm = "Rasch", rsm = "rsm", nominal = "nominal"),
    fit = function(responses, model) {
      # The LPE is the 5PL with its asymptotes held at 0 and 1.
      factors <- if (model[1] == "5PL") sprintf("F1 = 1-%1$d\nFIXED = (1-%1$d, g), (1-%1$d, u)", ncol(responses)) else 1
      mirt(responses, factors, rep_len(model, ncol(responses)), verbose = FALSE)
    },
    estimates = function(fit) {
      item <- function(found) {
        found <- found[1, ]
        numbered <- function(letters) unname(found[grep(paste0("^", letters, "[0-9]+$"), names(found))])
        a <- found[["a1"]]
        if ("ak0" %in% names(found)) return(list(slopes = a * numbered("ak"), intercepts = numbered("d")))
        if ("b1" %in% names(found)) return(list(a = a, steps = numbered("b") - found[["c"]]))
        if ("d1" %in% names(found)) return(list(a = a, b = -numbered("d") / a))
        list(a = a, b = -found[["d"]] / a, c = found[["g"]], u = found[["u"]],
             s = if ("logS" %in% names(found)) exp(found[["logS"]]) else 1)
      }
      list(items = unname(lapply(head(coef(fit), -1), item)), sd = sqrt(coef(fit, simplify = TRUE)$cov[1, 1]))
    },
    # TOL = NaN takes the given values as the estimates.
    standard_errors = function(fit, responses) {
      mirt(responses, 1, extract.mirt(fit, "itemtype"), pars = mod2values(fit), TOL = NaN, SE = TRUE, verbose = FALSE)
    },
    whole_analysis = function(fit, responses) {
      fit <- mirt(responses, 1, "2PL", SE = TRUE, verbose = FALSE)
      list(M2(fit), itemfit(fit, "S_X2"), residuals(fit, type = "Q3", verbose = FALSE),
           fscores(fit, full.scores.SE = TRUE), fscores(fit, method = "ML", full.scores.SE = TRUE))
    },
    ml_scores = function(fit, responses) fscores(fit, method = "ML", full.scores.SE = TRUE),
    wle_scores = function(fit, responses) fscores(fit, method = "WLE", full.scores.SE = TRUE),
    score_table = function(fit, responses) fscores(fit, method = "EAPsum", full.scores = FALSE, verbose = FALSE),
    plausible_values = function(fit, responses) fscores(fit, plausible.draws = 10),
    two_groups = function(nothing, responses) two_groups(responses),
    lr_dif = function(nothing, responses) DIF(two_groups(responses), c("a1", "d"), scheme = "drop"),
    purified_dif = function(nothing, responses) {
      DIF(two_groups(responses), c("a1", "d"), scheme = "drop_sequential", seq_stat = 0.05, p.adjust = "BH")
    },
    # Its Wald test needs named anchors: the first four items, which have no DIF.
    wald_dif = function(nothing, responses) {
      fit <- two_groups(responses, colnames(responses)[1:4], SE = TRUE)
      DIF(fit, c("a1", "d"), items2test = 5:ncol(responses), Wald = TRUE)
    },
    anchor_fit = function(responses, model) mirt(halves(responses)[[1]][, 1:(ncol(responses) / 2)], 1, verbose = FALSE),
    fixed_anchors = function(anchors, responses) {
      new <- halves(responses)[[2]]
      values <- mirt(new, 1, pars = "values")
      held <- head(mod2values(anchors), -2)
      values[seq_len(nrow(held)), c("value", "est")] <- list(held$value, FALSE)
      values$est[values$item == "GROUP"] <- TRUE
      mirt(new, 1, pars = values, verbose = FALSE)
    }
  ),
  # No standard errors: tam.se leaves out the covariances between parameters, which is a smaller job.
  TAM = list(
    # Its "2PL" gives each category of an item a slope, which is the nominal model.
    models = c(rasch = "1PL", pcm = "PCM", rsm = "RSM", "2pl" = "2PL", nominal = "2PL", gpcm = "GPCM", "3pl" = "3PL"),
    fit = function(responses, model) {
      items <- ncol(responses)
      switch(model,
        "2PL" = ,
        GPCM = tam.mml.2pl(responses, irtmodel = model, verbose = FALSE),
        "3PL" = tam.mml.3pl(responses, est.guess = seq_len(items), guess = rep(0.2, items), verbose = FALSE),
        tam.mml(responses, irtmodel = model, verbose = FALSE)
      )
    },
    estimates = function(fit) {
      item <- function(j) {
        slopes <- unname(fit$B[j, , 1])
        intercepts <- unname(fit$AXsi[j, ]) + slopes * c(fit$beta)
        if (is.null(fit$guess)) return(list(slopes = slopes, intercepts = intercepts))
        list(a = slopes[2], b = -intercepts[2] / slopes[2], c = fit$guess[[j]])
      }
      list(items = lapply(seq_len(nrow(fit$AXsi)), item), sd = sqrt(c(fit$variance)))
    },
    ml_scores = function(fit, responses) tam.wle(fit, WLE = FALSE, progress = FALSE),
    wle_scores = function(fit, responses) tam.wle(fit, progress = FALSE),
    plausible_values = function(fit, responses) tam.pv(fit, nplausible = 10, verbose = FALSE),
    two_groups = function(nothing, responses) tam.mml.2pl(responses, group = groups(responses), verbose = FALSE),
    group_fits = tam_fits,
    stocking_lord = function(fits, responses) tam.linking(fits, type = "SL", verbose = FALSE),
    haebara = function(fits, responses) tam.linking(fits, type = "Hae", verbose = FALSE)
  ),
  sirt = list(
    models = c("2pl" = ""),
    logistic_dif = function(nothing, responses) {
      dif.logistic.regression(responses, as.integer(groups(responses) == "b"), rowSums(responses))
    },
    group_fits = function(responses, model) {
      items <- lapply(tam_fits(responses), `[[`, "item_irt")
      data.frame(study = rep(1:2, each = ncol(responses)), do.call(rbind, items)[c("item", "alpha", "beta")])
    },
    haebara = function(items, responses) linking.haebara(items)
  ),
  # Its tasks need no fit. Its parallel analysis is on polychoric correlations, against 20 random samples.
  psych = list(
    models = c("2pl" = "", graded = ""),
    fit = function(responses, model) NULL,
    classical = function(fit, responses) psych::alpha(responses, warnings = FALSE),
    polychoric = function(fit, responses) {
      if (max(responses) > 1) polychoric(responses, progress = FALSE) else tetrachoric(responses)
    },
    parallel_analysis = function(fit, responses) fa.parallel(responses, fa = "fa", cor = "tet", plot = FALSE)
  )
)

given <- as.list(setNames(commandArgs(TRUE), c("package", "task", "given", "model", "file", "items", "seconds", "calls")))
peer <- peers[[given$package]]
wanted <- strsplit(given$model, ",")[[1]]
if (!given$task %in% names(peer) || !all(wanted %in% names(peer$models))) quit()
if (given$task == "fit" && is.null(peer$estimates)) quit()
suppressPackageStartupMessages(library(given$package, character.only = TRUE))

responses <- matrix(readBin(given$file, "integer", file.size(given$file), size = 1),
                    ncol = as.integer(given$items), byrow = TRUE)
colnames(responses) <- paste0("item", seq_len(ncol(responses)))
model <- unname(peer$models[wanted])
now <- function() as.numeric(Sys.time())
report <- function(line) {
  cat("\n", jsonlite::toJSON(line, auto_unbox = TRUE, digits = NA), "\n", sep = "")
  flush(stdout())
}

for (call in seq_len(as.integer(given$calls))) {
  arguments <- if (given$task == "fit") list(responses, model) else {
    list(if (given$given != "nothing") peer[[given$given]](responses, model), responses)
  }
  if (call == 1) report(list(started = now()))
  start <- now()
  result <- peer[[given$task]](arguments[[1]], arguments[[2]])
  line <- list(seconds = now() - start)
  if (call == 1) {
    line$version <- as.character(packageVersion(given$package))
    if (given$task == "fit") line$estimates <- peer$estimates(result)
    deadline <- now() + as.numeric(given$seconds)
  }
  report(line)
  # Nothing here is compiled on first use, so a slow first call is not worth repeating.
  if (now() > deadline || line$seconds > 3) break
}
