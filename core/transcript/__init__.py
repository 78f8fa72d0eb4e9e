"""What a transcript holds: the events, and their form as rows."""
