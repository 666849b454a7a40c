"""One engine for every model: passes give statistics, and a rule turns them into centres."""
