"""Explains what happened in a session or in the service."""
