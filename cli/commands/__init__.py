"""One module for each family of commands. `group.py` lists them."""
