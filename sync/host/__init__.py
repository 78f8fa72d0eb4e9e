"""The gateway, which serves this machine's sessions to devices."""
