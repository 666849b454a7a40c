"""What a fitted model says of new rows: labels, explanations, checks, outlier scores and SQL."""
