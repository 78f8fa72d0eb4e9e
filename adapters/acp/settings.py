"""A session's model and mode. Agents offer them as config options, or in two older forms."""

from dataclasses import dataclass

from nucleic.adapters import fields
from nucleic.adapters.acp.link import Answered, Link
from nucleic.core.model import Json

PLAN = "plan"


@dataclass(frozen=True)
class Setting:
    current: str | None
    choices: tuple[str, ...]
    method: str
    member: str
    config_id: str | None = None

    def choose(self, link: Link, value: str, answered: Answered) -> None:
        which = {"configId": self.config_id} if self.config_id else {}
        link.call_session(self.method, which | {self.member: value}, answered)


def model_setting(opened: Json) -> Setting | None:
    if models := fields.mapping(opened.get("models")):
        current = fields.text(models.get("currentModelId"))
        older = Setting(current, (), "session/set_model", "modelId")
        return _config_option(opened, "model") or older
    return _config_option(opened, "model")


def mode_setting(opened: Json) -> Setting | None:
    if modes := fields.mapping(opened.get("modes")):
        current = fields.text(modes.get("currentModeId"))
        choices = _values(fields.objects(modes.get("availableModes")), "id")
        older = Setting(current, choices, "session/set_mode", "modeId")
        return _config_option(opened, "mode") or older
    return _config_option(opened, "mode")


def working_mode(modes: Setting) -> str | None:
    """Returns the mode to work in after planning. It never guesses: another mode might not ask."""
    if modes.current != PLAN:
        return modes.current
    return next((mode for mode in ("default", "build") if mode in modes.choices), None)


def _config_option(opened: Json, category: str) -> Setting | None:
    for each in fields.objects(opened.get("configOptions")):
        if each.get("category") == category and (config_id := fields.text(each.get("id"))):
            listed = fields.objects(each.get("options"))
            listed += [inner for group in listed for inner in fields.objects(group.get("options"))]
            current, choices = fields.text(each.get("currentValue")), _values(listed, "value")
            return Setting(current, choices, "session/set_config_option", "value", config_id)
    return None


def _values(listed: list[Json], member: str) -> tuple[str, ...]:
    return tuple(each[member] for each in listed if fields.text(each.get(member)))
