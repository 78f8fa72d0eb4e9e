"""A session's state, and the pure rules by which events and commands change it."""
