"""Trusts a repository's settings, and follows its moves."""
