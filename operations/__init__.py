"""The implementation of every operation that a client can ask for, grouped by subject."""
