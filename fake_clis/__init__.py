"""Stand-in agents that speak the real protocols."""
