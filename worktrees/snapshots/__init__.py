"""Stores a worktree's files as git objects, and puts them back."""
