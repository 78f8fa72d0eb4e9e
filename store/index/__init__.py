"""A SQLite cache of session names, listings and usage, which only the supervisor fills."""
