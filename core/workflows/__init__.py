"""The pure part of the workflow engine: a log, its fold, and the steps that are due."""
