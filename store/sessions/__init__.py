"""Reads what can be known about sessions from their files and locks alone."""
