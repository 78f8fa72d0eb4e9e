"""Removes control characters and secrets from agents' and commands' output, for viewers."""

import re

from nucleic.core.text.display import printable
from nucleic.core.transcript import events as e

MASK = "[masked]"

# Approval requests are left out on purpose. They are shown unchanged, with hidden characters
# spelled out.
_PROSE: dict[type[e.Event], str] = {
    **dict.fromkeys((e.TextDelta, e.Message, e.Reasoning, e.Notice, e.BriefWritten), "text"),
    e.ToolStarted: "summary",
}
_OUTPUT: dict[type[e.Event], str] = {
    e.ToolFinished: "output",
    e.ScriptOutput: "text",
    e.MergeRefused: "output",
    e.Checked: "output",
    e.Raw: "text",
}

# Each starts with fixed text and has bounded or possessive repeats, so that time stays linear.
_TOKENS = re.compile(
    r"(?:sk-|[sr]k_(?:live|test)_|gh[pousr]_|github_pat_|glpat-|xox[abeprs]-|npm_|pypi-|hf_|AIza)"
    r"(?P<rest>[\w-]{20,}+)|(?:AKIA|ASIA)[0-9A-Z]{16}|eyJ[\w-]{10,}+(?P<signed>\.[\w-]{10,}+\.[\w-]*+)?",
    re.ASCII,
)
_PRIVATE_KEY = re.compile(
    r"(-----BEGIN [A-Z ]{0,20}PRIVATE KEY(?: BLOCK)?-----).*?(?=-----END |\Z)", re.DOTALL
)
_LABELLED = re.compile(
    r"(://[^\s/:@]{1,200}+:)[^\s/@]{1,500}+(?=@)"
    r"|((?:Bearer|Authorization: Basic) )[\w.~+/=-]{16,}+"
    r"|((?:_KEY|TOKEN|SECRET|PASSWORD|aws_secret_access_key ?|_authToken)= ?[\"']?)[^\s\"'$]{8,}+"
)


def sanitised(event: e.Event) -> tuple[e.Event, dict[str, str]]:
    """Returns the event as viewers get it, and the original of the field that changed, if any."""
    field = _PROSE.get(type(event)) or _OUTPUT.get(type(event))
    if field is None:
        return event, {}
    original: str = getattr(event, field)
    shown = original if original.isprintable() else printable(original)
    if type(event) in _OUTPUT:
        # Mask last, since an escape sequence inside a key would hide the key.
        shown = masked(shown)
    if shown == original:
        return event, {}
    return event.model_copy(update={field: shown}), {field: original}


def masked(text: str) -> str:
    """Masks the secrets that can be recognised by their form or their label."""
    text = _PRIVATE_KEY.sub(rf"\1\n{MASK}\n", text)
    text = _TOKENS.sub(_mask_token, text)
    return _LABELLED.sub(lambda found: (found[1] or found[2] or found[3]) + MASK, text)


def _mask_token(found: re.Match[str]) -> str:
    is_in_a_word = found.start() > 0 and found.string[found.start() - 1].isalnum()
    is_words = (
        found["rest"] is not None
        and found["rest"].islower()
        and not any(map(str.isdigit, found["rest"]))
    )
    is_unsigned = found[0].startswith("eyJ") and found["signed"] is None
    return found[0] if is_in_a_word or is_words or is_unsigned else MASK
