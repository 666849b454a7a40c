"""A fitted model meets new rows: the check for drift, and the warm refit."""
