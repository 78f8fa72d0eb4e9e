"""Shows where a session's time went."""
