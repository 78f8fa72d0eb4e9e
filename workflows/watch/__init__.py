"""Carries out the steps of the workflows that watch pull requests."""
