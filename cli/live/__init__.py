"""The live view of one session that `run`, `send --wait` and `attach` share."""
