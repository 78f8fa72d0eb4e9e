"""The screen that bare `nucleic` opens."""
