"""Everything that a client can ask for, by subject."""
