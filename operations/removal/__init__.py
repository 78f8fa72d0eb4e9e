"""Removes sessions, and frees what they held."""
