"""Lets a host and a device meet when neither can reach the other."""
