"""Makes a worktree ready to work in, and repairs one that was deleted or moved."""
