"""What a fitted model says of its clusters: descriptions, profiles, rules and the report."""

TITLE = "Segments"  # a report's default title
