"""Makes a worktree ready to work in, and mends one that was deleted or moved."""
