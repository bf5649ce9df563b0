function() {
  Sys.setenv(RENV_PATHS_ROOT = tempfile())
  options(
    repos = c(CRAN = "https://cloud.r-project.org"), renv.lockfile.version = 1, renv.verbose = FALSE
  )
  project <- tempfile()
  dir.create(project)
  path <- file.path(project, "renv.lock")
  wanted <- c("mice", "glmnet", "ranger", "survival", "robustbase", "renv")
  renv::snapshot(project, library = .libPaths(), lockfile = path, packages = wanted, prompt = FALSE)
  readBin(path, "raw", file.size(path))
}
