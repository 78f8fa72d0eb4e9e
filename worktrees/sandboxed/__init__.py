"""Git for a sandboxed worktree, which has a git folder of its own that nobody outside trusts."""
