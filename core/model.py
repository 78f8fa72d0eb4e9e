"""The base of everything that is stored or sent."""

from typing import Any

from pydantic import BaseModel, ConfigDict

Json = dict[str, Any]


class Model(BaseModel):
    """Ignores unknown fields, because an older process may be reading a newer one's data."""

    model_config = ConfigDict(frozen=True, extra="ignore", hide_input_in_errors=True)
