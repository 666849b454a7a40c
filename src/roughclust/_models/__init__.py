"""The estimators, one a file. Each is a scikit-learn shell around its parameters and a `Model`."""
