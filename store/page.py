"""Where the page's files are, and whether `nucleic web` has the gateway serve them on loopback."""

import importlib.util
from pathlib import Path

from pydantic import Field

from nucleic.core.errors import NucleicError
from nucleic.core.model import Model
from nucleic.store.config.user_config import Config
from nucleic.store.files import replace_file
from nucleic.store.home import Home

LOOPBACK = "127.0.0.1"


class LocalPage(Model):
    """The port is kept while the page is off, since a browser's pairing belongs to the address."""

    port: int | None = Field(default=None, ge=1, le=65535)
    is_on: bool = False

    @property
    def wanted_port(self) -> int | None:
        return self.port if self.is_on else None


def local_page(home: Home) -> LocalPage:
    try:
        return LocalPage.model_validate_json(_file(home).read_bytes())
    except (OSError, ValueError):
        return LocalPage()


def save_local_page(home: Home, page: LocalPage) -> None:
    replace_file(_file(home), page.model_dump_json().encode(), durable=True)


def needs_gateway(home: Home, config: Config) -> bool:
    return config.sync.is_on or local_page(home).wanted_port is not None


def built_folder(config: Config) -> Path:
    """Returns the folder of the page's files, or raises if there are none."""
    chosen = config.web.folder
    folder = Path(chosen).expanduser() if chosen else _package_folder() / "web" / "page"
    if (folder / "index.html").is_file():
        return folder
    if chosen:
        message = "There is no page, because the folder under [web] has no index.html."
        fix = "correct or remove folder under [web] in config.toml"
    else:
        message = "There is no page, because it was not built when Nucleic was installed."
        fix = (
            "install Node 20.19 or newer with npm, then install Nucleic again without pip's cache "
            "(--force-reinstall --no-cache-dir); or, in a checkout: make page"
        )
    raise NucleicError("page_not_built", message, fix)


def _package_folder() -> Path:
    spec = importlib.util.find_spec("nucleic.sync")
    assert spec is not None and spec.origin is not None
    return Path(spec.origin).parent


def _file(home: Home) -> Path:
    return home.sync / "page.json"
