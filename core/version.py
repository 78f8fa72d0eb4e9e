"""The package's version, and the versions of what it stores and sends."""

VERSION = "0.3.0"

# Raised only with a migration: what a release stored must open in every later one.
TRANSCRIPT_FORMAT = 1

# Raised when a message changes meaning. New fields and kinds need no new number.
BUS_PROTOCOL = 1
