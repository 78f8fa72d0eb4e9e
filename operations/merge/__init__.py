"""Lands sessions' work through the merge queue."""
