"""Reads, completes and explains the command line."""
