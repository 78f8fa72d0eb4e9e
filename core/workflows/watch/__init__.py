"""The kind of workflow that watches a pull request: its log entries, fold and planner."""
