"""Reads and writes a session's transcript and its cached state."""
