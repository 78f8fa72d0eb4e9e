"""Creates sessions, and starts, watches and restarts their workers."""
