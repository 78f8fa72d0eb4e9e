"""Reads shell commands."""
