"""Starts, installs and tests the service."""
