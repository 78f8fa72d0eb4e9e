"""Pushes a session's work and opens a pull request."""
