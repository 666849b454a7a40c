"""What each column is: its profile, the rules that decide its role, its kind, and the schema."""
