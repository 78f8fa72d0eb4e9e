"""Reads and writes the files in Nucleic's home, such as config, locks and transcripts."""
