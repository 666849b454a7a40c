"""One engine for every model: a pass counts the rows, and a rule turns the counts into centres."""
