"""Counts what sessions do, without their content."""
