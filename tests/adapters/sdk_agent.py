"""An agent on the official ACP SDK, which checks every message against the protocol's schema."""

import asyncio

import acp
from acp import schema


class SdkAgent:
    def on_connect(self, client):
        self.client, self.cancelled, self.turns = client, asyncio.Event(), 0

    async def initialize(self, protocol_version, client_info=None, **_):
        return acp.InitializeResponse(
            protocol_version=protocol_version,
            agent_capabilities=schema.AgentCapabilities(load_session=True),
            agent_info=schema.Implementation(name="sdk", version=f"for-{client_info.name}"),
        )

    async def new_session(self, **_):
        return acp.NewSessionResponse(session_id="one")

    async def load_session(self, session_id, **_):
        if session_id != "one":
            raise acp.RequestError.resource_not_found(session_id)
        await self.say(session_id, "history")

    async def cancel(self, **_):
        self.cancelled.set()

    async def prompt(self, session_id, prompt, **_):
        self.turns += 1
        self.cancelled.clear()
        given = {"command": prompt[0].text}
        start = schema.ToolCallStart(
            session_update="tool_call",
            tool_call_id="t",
            title="Go",
            kind="execute",
            raw_input=given,
        )
        await self.client.session_update(session_id, start)
        kinds = ("allow_always", "allow_once", "reject_always", "reject_once")
        options = [schema.PermissionOption(option_id=k, name="?", kind=k) for k in kinds]
        call = schema.ToolCallUpdate(tool_call_id="t")
        outcome = (await self.client.request_permission(session_id, call, options)).outcome
        if outcome.outcome == "cancelled":
            await self.cancelled.wait()
            return acp.PromptResponse(stop_reason="cancelled")
        await self.say(session_id, outcome.option_id)
        total = 10 * self.turns
        usage = schema.Usage(input_tokens=total, output_tokens=total, total_tokens=2 * total)
        return acp.PromptResponse(stop_reason="end_turn", usage=usage)

    async def say(self, session_id, text):
        content = schema.TextContentBlock(type="text", text=text)
        chunk = schema.AgentMessageChunk(session_update="agent_message_chunk", content=content)
        await self.client.session_update(session_id, chunk)


if __name__ == "__main__":
    asyncio.run(acp.run_agent(SdkAgent()))
