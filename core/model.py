"""The base of everything that is stored or sent."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Model(BaseModel):
    """Ignores unknown fields, because an older process may be reading a newer one's data."""

    # Most processes use only a few models, so each schema is built when it is first needed.
    model_config = ConfigDict(
        frozen=True, extra="ignore", hide_input_in_errors=True, defer_build=True
    )


def build_schemas(*bases: type[BaseModel]) -> None:
    """Builds now the schemas of these models and of every subclass that has been imported."""
    for base in bases:
        base.model_rebuild()
        build_schemas(*base.__subclasses__())
