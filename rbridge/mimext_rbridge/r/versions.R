version_of <- function(package) {
  if (!nzchar(system.file(package = package))) {
    return("not installed")
  }
  utils::packageDescription(package, fields = "Version")
}

function() {
  packages <- c(
    "mice", "glmnet", "ranger", "rpart", "nnet", "MASS", "survival", "robustbase", "mitml", "broom"
  )
  c(
    list(R = as.character(getRversion())),
    sapply(packages, version_of, simplify = FALSE),
    list(
      BLAS = basename(extSoftVersion()[["BLAS"]]),
      LAPACK = La_version(),
      platform = R.version$platform,
      matprod = getOption("matprod"),
      home = R.home()
    )
  )
}
