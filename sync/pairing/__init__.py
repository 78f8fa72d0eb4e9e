"""Pairs devices with hosts, and stores their keys."""
