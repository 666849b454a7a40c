"""One engine for every row model: passes give statistics, and a rule turns them into centres."""
