"""Reads shell source as a shell would."""
