"""Words an error's next step for the dashboard, where a key does what a command would."""

from nucleic.core.advice import NextCommand, reworded

_KEYS = {"merge": "m", "interrupt": "i", "resume": "r", "kill": "x"}
_KEYS |= {"restore": "r", "update": "u", "check": "C"}


def with_keys(advice: str) -> str:
    return reworded(advice, _as_key)


def _as_key(command: NextCommand) -> str | NextCommand:
    match command.words:
        case (name, session) if name in _KEYS:
            return f"the key {_KEYS[name]} on {session}"
        case ("run",):
            return "the key c"
    return command
