"""Risk classes, rules and the audit ledger."""
