"""Events, commands and the session fold. No I/O."""
