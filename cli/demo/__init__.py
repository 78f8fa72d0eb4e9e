"""`nucleic demo`: the main workflow on stand-in agents, with every claim checked."""
