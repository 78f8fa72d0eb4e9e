"""Confines a process and all that it starts, by bubblewrap on Linux and Seatbelt on macOS."""
