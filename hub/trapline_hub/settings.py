"""The optional file `hub.toml` in the hub's data folder."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trapline.settings import Settings, read_toml
from trapline.watchlist import DEFAULT_LIST

FILE_NAME = "hub.toml"

Several = Annotated[
    tuple[str, ...], BeforeValidator(lambda given: [given] if isinstance(given, str) else given)
]


class HubSettings(Settings):
    version: Literal[1] = 1
    name: str = Field("Trapline", min_length=1, max_length=80)
    """The network's name, in the console and in exports."""
    contact: str = Field("", max_length=200)
    """A mail address for the metadata of exports."""
    url: str | None = Field(None, pattern=r"^https?://[^/\s]+/?$")
    """Where people reach the console, for the links in notifications."""
    database: str | None = Field(None, repr=False)
    notify: Several = Field((), repr=False)
    escalate: Several = Field((), repr=False)
    escalate_after_min: float = Field(30, gt=0)
    watch_lists: Several = tuple(DEFAULT_LIST.values())
    tiles: str = Field(
        "https://tile.openstreetmap.org/{z}/{x}/{y}.png", pattern=r"^(https?://[\w.:-]+/\S+)?$"
    )
    tiles_credit: str = "© OpenStreetMap contributors"
    tiles_max_zoom: int = Field(12, ge=1, le=20)
    """Closer views enlarge these tiles, so the tile server learns no place to better than 8 km."""
    certificate: Path | None = None
    private_key: Path | None = None

    @classmethod
    def load(cls, folder: Path, **options: object) -> Self:
        """The folder's settings, overridden by the options that were given."""
        path = folder / FILE_NAME
        settings = read_toml(path, cls) if path.exists() else cls()
        resolved: dict[str, object] = {
            "watch_lists": tuple(
                str(folder / name) if name.endswith(".toml") else name
                for name in settings.watch_lists
            ),
            "certificate": settings.certificate and folder / settings.certificate,
            "private_key": settings.private_key and folder / settings.private_key,
        }
        return settings.model_copy(update=resolved | {k: v for k, v in options.items() if v})

    @model_validator(mode="after")
    def _both_or_neither(self) -> Self:
        if bool(self.certificate) != bool(self.private_key):
            raise ValueError("give both certificate and private_key, or neither")
        return self
