"""One session's process."""
