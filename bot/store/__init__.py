"""Tables and migrations, for SQLite and PostgreSQL. State is keyed by repository id."""
