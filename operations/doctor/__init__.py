"""Looks for what would stop Nucleic from working."""
