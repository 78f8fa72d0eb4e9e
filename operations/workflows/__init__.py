"""Starting, reading and steering workflows. The engine itself is in `workflows/`."""
