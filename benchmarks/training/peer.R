# Rscript peer.R TABLE.csv: prints the seconds that rpart takes, alone and with five folds, as JSON.
library(rpart)
table <- read.csv(commandArgs(TRUE)[1], stringsAsFactors = TRUE, na.strings = "")
seconds <- function(folds) {
  control <- rpart.control(cp = 0, xval = folds, maxsurrogate = 0, maxcompete = 0)
  once <- function() system.time(rpart(class ~ ., table, control = control))[["elapsed"]]
  first <- once()
  if (first < 2) min(first, replicate(4, once())) else first
}
cat(sprintf('{"rpart": %f, "rpart, 5 folds": %f}', seconds(0), seconds(5)))
