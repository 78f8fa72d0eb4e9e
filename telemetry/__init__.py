"""Logging that keeps content out."""
