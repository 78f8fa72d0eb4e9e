"""Code that travels to a host, and work that comes back and lands here."""
