"""Shows and rewinds what sessions changed."""
