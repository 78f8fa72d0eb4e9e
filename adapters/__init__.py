"""Agent protocols, without I/O."""
