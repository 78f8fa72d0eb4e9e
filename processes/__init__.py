"""Starting, watching and ending operating-system processes."""
