"""Compares sessions' work and finds conflicts in it."""
