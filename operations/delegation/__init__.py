"""Lets an agent or an MCP client hand tasks to sessions of its own, and do nothing else."""
