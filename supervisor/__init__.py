"""The service that starts, watches and adopts the broker and the workers."""
