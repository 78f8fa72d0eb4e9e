"""Starts, reads and steers sessions."""
