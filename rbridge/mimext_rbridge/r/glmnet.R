function(x, y, alpha, foldid, nfolds, seed) {
  loadNamespace("glmnet")
  start_stream(seed)
  cv <- glmnet::cv.glmnet(x, y, alpha = alpha, foldid = foldid, nfolds = nfolds, keep = TRUE)
  path <- match(cv$lambda, cv$glmnet.fit$lambda)
  numbers <- function(values) I(unname(values))
  list(
    state = stream_state(),
    fit = list(
      lambdas = numbers(cv$lambda),
      cvm = numbers(cv$cvm),
      cvsd = numbers(cv$cvsd),
      lambda_min = cv$lambda.min,
      lambda_1se = cv$lambda.1se,
      intercepts = numbers(cv$glmnet.fit$a0[path]),
      slopes = t(as.matrix(cv$glmnet.fit$beta)[, path, drop = FALSE]),
      foldid = numbers(as.integer(cv$foldid))
    )
  )
}
