"""`nucleic demo`: the main job on stand-in agents, with every claim checked."""
