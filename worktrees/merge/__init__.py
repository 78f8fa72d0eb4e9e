"""The git steps of a merge."""
