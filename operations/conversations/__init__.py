"""Carrying a conversation on elsewhere: import, fork and handoff."""
