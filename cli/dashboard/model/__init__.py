"""What the dashboard knows, and how it stays current."""
