"""The ZeroMQ broker and the connections to it."""
