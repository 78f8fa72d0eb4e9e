"""Turns untrusted bytes and text into something that is safe to store and show."""
