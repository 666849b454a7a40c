"""What can be done with a fitted `Model`. Nothing here knows an estimator."""
