# The options of each of mice's methods, with those that it hands on to another function.
function(methods) {
  own <- function(f) setdiff(names(formals(f)), c("y", "ry", "x", "wy", "type", "..."))
  of <- function(method) own(getExportedValue("mice", paste0("mice.impute.", method)))
  handed_on <- function(method) {
    switch(method,
      rf = if ("rf" %in% methods) {
        setdiff(own(ranger::ranger), c("formula", "data", "num.trees", "num.threads"))
      },
      cart = own(rpart::rpart.control),
      pmm = , norm = , norm.nob = , norm.boot = , norm.predict = , mnar.norm = , "2lonly.norm" = ,
      lasso.select.norm = own(mice::estimice),
      "2lonly.pmm" = c(of("pmm"), own(mice::estimice)),
      panImpute = , jomoImpute = c("n.burn", "n.iter", "prior")
    )
  }
  exported <- grep("^mice[.]impute[.]", getNamespaceExports("mice"), value = TRUE)
  known <- setdiff(sort(sub("^mice[.]impute[.]", "", exported)), "passive")
  internal <- c("data", "formula", "format", "m")
  sapply(known, simplify = FALSE, function(method) {
    I(setdiff(c(of(method), handed_on(method)), internal))
  })
}
