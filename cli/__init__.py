"""The `nucleic` command."""
