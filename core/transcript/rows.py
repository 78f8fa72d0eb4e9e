"""Reads a transcript row's seq, time and kind from its fixed start, without parsing the JSON."""

import re

HEAD = re.compile(rb'\{"session":"\w+","seq":(\d+),"time":"([^"]+)","kind":"(\w+)"')

# Kinds that change nothing in the fold but `seq` and `updated_at`. They are most of a transcript.
INERT_KINDS = frozenset(
    {"text_delta", "reasoning", "tool_started", "tool_finished", "prompt_received", "notice", "raw"}
)
