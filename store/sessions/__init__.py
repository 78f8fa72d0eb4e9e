"""What is known about sessions from their files and locks alone."""
