"""The user's allow, ask and deny rules."""
