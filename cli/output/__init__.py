"""Writes to the terminal or to a pipe."""
