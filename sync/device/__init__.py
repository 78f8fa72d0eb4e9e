"""Controls the sessions of another machine."""
