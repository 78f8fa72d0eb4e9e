"""Connects a session's logic to its agent, its files and the bus."""
