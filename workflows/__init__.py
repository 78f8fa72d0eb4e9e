"""The workflow engine: the process that carries out the steps of every workflow."""
