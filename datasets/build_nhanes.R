# Rebuild mgraph_datasets/nhanes.csv from R's package survey, following its codebook.
# Run it in this folder: Rscript build_nhanes.R

data(nhanes, package = "survey")
table <- with(nhanes, data.frame(
  age = c("0-19", "20-39", "40-59", "60 or more")[agecat],
  sex = c("male", "female")[RIAGENDR],
  race = c("Hispanic", "white", "black", "other")[race],
  high_cholesterol = c("no", "yes")[HI_CHOL + 1],
  weight = round(WTMEC2YR),
  stratum = SDMVSTRA,
  psu = SDMVPSU
))
write.csv(table, "mgraph_datasets/nhanes.csv", row.names = FALSE, quote = FALSE, na = "")
