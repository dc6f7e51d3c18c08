"""Times training, in memory and over HTTP, beside scikit-learn, YDF and rpart."""
