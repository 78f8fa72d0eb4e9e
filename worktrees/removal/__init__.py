"""Finds and rescues what a removal would lose, and then deletes the worktree."""
