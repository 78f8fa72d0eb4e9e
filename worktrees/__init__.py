"""The git operations on sessions' worktrees: set-up, snapshots, review, merge and removal."""
