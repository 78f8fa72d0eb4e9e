"""Wraps an adapter, and records everything that passes between it and the connection."""

import dataclasses
from collections.abc import Iterable, Sequence

from nucleic.adapters.base import Adapter, Output, Part
from nucleic.adapters.playback import described
from nucleic.core.model import Json
from nucleic.core.text import jsonlines
from nucleic.core.transcript.calls import Decision
from nucleic.core.transcript.events import Notice
from nucleic.diagnostics.captures.files import CaptureWriter


class CaptureRecorder:
    """Records an adapter's traffic. After `close` or a failed write, it only forwards the calls."""

    def __init__(self, adapter: Adapter, writer: CaptureWriter) -> None:
        self._adapter = adapter
        self._writer: CaptureWriter | None = writer
        self._framer = jsonlines.Framer()

    def start(self) -> Output:
        launch = dataclasses.asdict(self._adapter.launch)
        return self._note(self._adapter.start(), [{"launch": launch}, {"call": "start"}])

    def prompt(self, text: str, nonce: str, parts: Sequence[Part] = ()) -> Output:
        row = {"call": "prompt", "text": text, "nonce": nonce}
        return self._note(self._adapter.prompt(text, nonce, parts), [row])

    def steer(self, text: str, nonce: str, parts: Sequence[Part] = ()) -> Output:
        row = {"call": "steer", "text": text, "nonce": nonce}
        return self._note(self._adapter.steer(text, nonce, parts), [row])

    def decide(self, key: str, decision: Decision) -> Output:
        stated = decision.model_dump(mode="json", exclude_defaults=True)
        row = {"call": "decide", "key": key, "decision": stated}
        return self._note(self._adapter.decide(key, decision), [row])

    def interrupt(self) -> Output:
        return self._note(self._adapter.interrupt(), [{"call": "interrupt"}])

    def called(self, number: int, body: bytes | None) -> Output:
        row = {"call": "called", "number": number, "body": None if body is None else _value(body)}
        return self._note(self._adapter.called(number, body), [row])

    def feed(self, chunk: bytes) -> Output:
        framed = self._framer.feed(chunk) if self._writer else []
        lines = (line.head if isinstance(line, jsonlines.Overlong) else line for line in framed)
        rows = ({"out": _value(line)} for line in lines if line.strip())
        return self._note(self._adapter.feed(chunk), rows)

    def close(self, exit_code: int | None = None) -> None:
        """Ends the capture.

        Pass `exit_code` if the agent exited by itself. A signal is recorded as 128 plus its number,
        as a shell reports it.
        """
        if exit_code is not None:
            self._note(Output(), [{"exit": exit_code if exit_code >= 0 else 128 - exit_code}])
        if self._writer is not None:
            self._writer.close()
            self._writer = None

    def _note(self, output: Output, causes: Iterable[Json]) -> Output:
        if self._writer is None:
            return output
        endpoint = self._adapter.launch.endpoint
        try:
            rows = [*causes, *({"in": _value(line)} for line in output.to_agent.splitlines())]
            rows += [{"answer": number, "body": _value(body)} for number, body in output.to_callers]
            reports = [described(report) for report in output.reports]
            self._writer.write(rows, reports, endpoint.token if endpoint else None)
        except (OSError, ValueError) as error:
            self.close()
            why = getattr(error, "strerror", None) or "a message could not be stored"
            text = f"The capture of this agent process has ended ({why}). The session continues."
            output.reports.append(Notice(code="capture_ended", text=text, level="warning"))
        return output


def _value(line: bytes) -> object:
    try:
        return jsonlines.parse(line)
    except ValueError:
        return line.decode(errors="replace")
