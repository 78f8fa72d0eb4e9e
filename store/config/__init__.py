"""Reads the settings that people write."""
