"""The process that runs one session."""
