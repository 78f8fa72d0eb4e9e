"""The demo's three agents: what each is asked, and what it says."""

from dataclasses import dataclass
from pathlib import Path

from nucleic.core.risk import Mode

CHANGE_LOG = "CHANGES.md"


@dataclass(frozen=True)
class Part:
    name: str
    agent: str
    style: str
    prompt: str
    lines: tuple[str, ...]
    command: str | None = None  # A command that the agent asks to run after its first line.
    change: str | None = None  # What it writes in the change log, before its last line.

    @property
    def approve(self) -> Mode:
        return "ask" if self.command else "edits"

    def cue(self, folder: Path, line: int) -> Path:
        """Returns the file that the agent waits for before a line, to keep the demo in order."""
        return folder / f"{self.name}-{line}"

    def script(self, cues: Path) -> str:
        steps = []
        for number, line in enumerate(self.lines):
            if self.change and line == self.lines[-1]:
                steps.append(f"WRITE: {CHANGE_LOG} {self.change}")
            steps += [f"HOLD: {self.cue(cues, number)}", f"SAY: {line}"]
            if number == 0 and self.command:
                steps.append(f"RUN: {self.command}")
        return "\n".join(steps)


PINNED_FILE = "requirements.txt"

ASKER = Part(
    "pin-deps",
    "claude",
    "cyan",
    "Pin our dependencies",
    (
        "Nothing pins httpx, so each build may get another version.",
        "Pinned httpx to the version that the tests pass with.",
        "Checking what httpx itself depends on.",
        "Those are bounded already.",
        "Builds are now repeatable.",
    ),
    command=f"echo 'httpx==0.28.1' > {PINNED_FILE}",
)
BYSTANDER = Part(
    "review-api",
    "codex",
    "magenta",
    "Review the public API",
    (
        "Reading the public functions of shop.py.",
        "total() rounds each line, not the sum.",
        "It also takes a negative quantity.",
        "Nothing says which currency it is in.",
        "Three findings; the rounding matters most.",
    ),
    change="Known issue: total() rounds each line.",
)
VICTIM = Part(
    "flaky-test",
    "claude",
    "blue",
    "Find out why the checkout test is flaky",
    (
        "It fails about one run in ten.",
        "Every failure is just after midnight, so I suspect the",
        "(never said: the worker is killed first)",
    ),
)
PARTS = (ASKER, BYSTANDER, VICTIM)

CONTINUATION_KEY = "cut off"  # Words of the prompt that an agent gets after a crash.
LAST_WORDS = "Back at it: the test reads the clock twice. Freeze it."
VICTIMS_CHANGE = "The checkout test freezes the clock."
CONTINUATION_SCRIPT = f"RECALL:\nWRITE: {CHANGE_LOG} {VICTIMS_CHANGE}\nSAY: {LAST_WORDS}"

FIX_KEY = "conflict"  # A word of the prompt that `merge --fix` sends.
BOTH_CHANGES = f"{BYSTANDER.change} {VICTIMS_CHANGE}"
FIX_WORDS = "Both entries belong in the change log, so I kept both."
FIX_SCRIPT = f"WRITE: {CHANGE_LOG} {BOTH_CHANGES}\nSAY: {FIX_WORDS}"

FILES = {
    ".gitignore": "__pycache__/\n",
    "README.md": "# Shop\n",
    CHANGE_LOG: "Nothing yet.\n",
    "shop.py": "def total(lines):\n    return sum(round(p * n, 2) for p, n in lines)\n",
}
