"""The home: paths, config, locks, transcripts and snapshots."""
