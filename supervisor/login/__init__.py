"""Runs the service at login, through systemd or launchd."""
