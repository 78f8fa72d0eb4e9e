"""Turns sessions, events and requests into text. Nothing here reads or changes anything."""
