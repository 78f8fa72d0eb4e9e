"""How much of a command's output a person or an agent is shown unasked."""

from nucleic.core.text.display import cut, printable

TAIL_LINES = 20
LINE_CHARS_MAX = 500


def lines_of(output: str) -> list[str]:
    """A progress bar redraws itself after a carriage return, so that ends a line too."""
    return printable(output.replace("\r\n", "\n").replace("\r", "\n")).rstrip("\n").split("\n")


def last_lines(output: str, count: int = TAIL_LINES) -> list[str]:
    return [cut(line, LINE_CHARS_MAX) for line in lines_of(output)[-count:]] if output else []


def is_long(output: str, count: int = TAIL_LINES) -> bool:
    """Whether `last_lines` leaves something out."""
    return bool(output) and last_lines(output, count) != lines_of(output)


def output_command(session: str, script: str) -> str:
    return f"nucleic logs {session} --output {script}"
