"""What each key of the dashboard does."""
