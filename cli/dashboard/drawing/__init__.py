"""Draws the parts of the screen."""
