"""The audit ledger, which records each decision without its content."""
