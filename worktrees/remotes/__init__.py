"""Pushes work, and finds out what the remotes hold."""
