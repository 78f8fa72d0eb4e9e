"""Crash reports and bug reports."""
