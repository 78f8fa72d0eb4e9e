"""Spending and budgets."""
