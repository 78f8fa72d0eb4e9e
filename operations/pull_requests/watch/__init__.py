"""Starts and stops the watch on a pull request, and reads what happens there."""
