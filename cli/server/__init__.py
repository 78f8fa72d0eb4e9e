"""The command server, which runs quick commands for `thin_client.py`."""
