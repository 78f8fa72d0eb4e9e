"""Decides what one session does next. Nothing here does I/O of its own."""
