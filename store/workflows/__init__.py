"""The stored form of workflows."""
