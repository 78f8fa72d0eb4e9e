"""Carries encrypted messages between two machines."""
