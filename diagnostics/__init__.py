"""Metrics, traces, captures and reports."""
