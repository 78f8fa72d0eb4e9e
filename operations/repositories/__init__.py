"""Trusts a repository's settings, and updates its sessions after it has moved."""
