# R's side of mice_study.py, which says how to run it.
suppressMessages(library(mice))
options(digits = 15)
arguments <- commandArgs(trailingOnly = TRUE)
task <- arguments[1]
folder <- arguments[2]

if (task == "pool") {
  imputed <- as.mids(read.csv(file.path(folder, "long.csv"), stringsAsFactors = TRUE))
  full <- with(imputed, lm(y ~ x + group))
  models <- list(ols = full, logit = with(imputed, glm(ill ~ x + y, family = binomial)))
  pooled <- lapply(names(models), function(name) {
    fit <- pool(models[[name]])
    cbind(model = name, summary(fit, conf.int = TRUE), fmi = fit$pooled$fmi)
  })
  write.csv(do.call(rbind, pooled), file.path(folder, "pooled.csv"), row.names = FALSE)
  tests <- rbind(
    D1(full, with(imputed, lm(y ~ x)))$result,
    D1(full, with(imputed, lm(y ~ group)))$result,
    D1(full, with(imputed, lm(y ~ 1)))$result,
    D1(models$logit, with(imputed, glm(ill ~ 1, family = binomial)))$result
  )
  write.csv(tests, file.path(folder, "tests.csv"), row.names = FALSE)
} else {
  m <- as.integer(arguments[3])
  for (path in Sys.glob(file.path(folder, "table*.csv"))) {
    data <- read.csv(path, stringsAsFactors = TRUE)
    if (!exists("imputed")) imputed <- mice(data, m = 1, maxit = 1, printFlag = FALSE) # A warm-up.
    for (name in grep("^grade", names(data), value = TRUE)) data[[name]] <- ordered(data[[name]])
    time <- system.time(imputed <- mice(data, m = m, printFlag = FALSE, seed = 1))
    long <- complete(imputed, "long")
    long$seconds <- time[["user.self"]] + time[["sys.self"]]
    write.csv(long, sub("table([0-9]+).csv$", "mice\\1.csv", path), row.names = FALSE)
  }
}
