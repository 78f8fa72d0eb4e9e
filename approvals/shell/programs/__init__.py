"""What is known about each program and its arguments."""
