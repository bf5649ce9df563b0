# One replicate of the extreme-values study, as one would write it in plain R.
#   Rscript benchmarks/study_replicate.R [n [maxit [replicates]]]
# prints the CPU seconds that a replicate takes. benchmarks/study.py times mimext beside it.

methods <- c("norm.predict", "lasso.select.norm", "norm.boot", "pmm", "rf", "midastouch")

generate <- function(n, rho = 0.6) {
  x1 <- rnorm(n, 10, 2)
  x2 <- 5 + rho * 1.5 / 2 * (x1 - 10) + 1.5 * sqrt(1 - rho^2) * rnorm(n)
  data.frame(y = 1 + 0.5 * x1 + 1.5 * x2 + rnorm(n, 0, 1.5), x1, x2)
}

contaminate <- function(data, p_ext = 0.1) {
  rows <- sample(nrow(data), round(nrow(data) * p_ext))
  signs <- rep_len(c(1, -1), length(rows))
  data[rows, ] <- lapply(data, function(v) mean(v) + 3 * signs * sd(v))
  data
}

mask <- function(data, p_miss = 0.3) {
  data$x2[sample(nrow(data), round(nrow(data) * p_miss))] <- NA
  data
}

ols_cv_mse <- function(data, folds) {
  errors <- lapply(1:5, function(fold) {
    fit <- lm(y ~ x1 + x2, data[folds != fold, ])
    data$y[folds == fold] - predict(fit, data[folds == fold, ])
  })
  mean(unlist(errors)^2)
}

analyse <- function(data, folds, method, elastic_net, m = 5, maxit = 5) {
  imp <- mice::mice(data, m = m, maxit = maxit, method = c("", "", method), printFlag = FALSE)
  tables <- mice::complete(imp, "all")
  kept <- c("x1", "x2")
  if (elastic_net) {
    nets <- lapply(tables, function(d) {
      glmnet::cv.glmnet(as.matrix(d[kept]), d$y, alpha = 0.5, foldid = folds)
    })
    cv_mse <- mean(sapply(nets, function(net) min(net$cvm)))
    share <- rowMeans(sapply(nets, function(net) coef(net, s = "lambda.min")[-1] != 0))
    kept <- if (any(share >= 0.5)) kept[share >= 0.5] else if (any(share > 0)) kept[share > 0] else kept
  } else {
    cv_mse <- mean(sapply(tables, ols_cv_mse, folds))
  }
  fits <- lapply(tables, function(d) lm(reformulate(kept, "y"), d))
  list(cv_mse = cv_mse, pooled = summary(mice::pool(fits), conf.int = TRUE))
}

one_replicate <- function(n, maxit) {
  clean <- generate(n)
  twins <- list(mask(clean), mask(contaminate(clean)))
  folds <- sample(rep_len(1:5, n))
  lapply(methods, function(method) {
    Map(function(data, net) analyse(data, folds, method, net, maxit = maxit), twins, c(FALSE, TRUE))
  })
}

seconds_per_replicate <- function(n = 500, maxit = 5, replicates = 3) {
  set.seed(1)
  one_replicate(n, 1) # loads the packages
  spent <- system.time(for (r in seq_len(replicates)) one_replicate(n, maxit))
  (spent[["user.self"]] + spent[["sys.self"]]) / replicates
}

if (sys.nframe() == 0) {
  cat(do.call(seconds_per_replicate, as.list(as.numeric(commandArgs(TRUE)))), "\n")
}
