"""Records an agent's native stream, and removes the content from it."""
