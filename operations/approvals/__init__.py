"""The inbox, the rules and the audit ledger."""
