"""Runs in the SDK's own environment. Prints the deltas that it parsed, and when the last came."""

import asyncio
import contextlib
import json
import sys
import time

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKError, query
from claude_agent_sdk.types import StreamEvent


async def main(program, prompt, count):
    async def prompts():
        yield {"type": "user", "uuid": "1", "message": {"role": "user", "content": prompt}}

    options = ClaudeAgentOptions(cli_path=program, include_partial_messages=True)
    texts, ended = [], None
    with contextlib.suppress(ClaudeSDKError):  # It wants more of the stand-in's final result.
        async for message in query(prompt=prompts(), options=options):
            if isinstance(message, StreamEvent) and message.event["type"] == "content_block_delta":
                texts.append(message.event["delta"]["text"])
                ended = time.monotonic_ns() if len(texts) == count else ended
    json.dump([texts, ended], sys.stdout)


asyncio.run(main(sys.argv[1], sys.argv[2], int(sys.argv[3])))
