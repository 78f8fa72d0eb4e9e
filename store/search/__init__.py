"""The full-text index of all sessions. It is a cache, which each search brings up to date."""
