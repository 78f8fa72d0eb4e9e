"""The declaration of every operation, as a method of `Client`.

Each method imports the module that does its work when it is first called, so that a command loads
only what it uses.
"""
