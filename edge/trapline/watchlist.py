"""Which taxa matter at a place. The list belongs to the station, not to the model."""

from pathlib import Path
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from trapline import taxonomy
from trapline.errors import ConfigError
from trapline.settings import Settings, read_toml
from trapline.terms import Level, Sense, Status

DEFAULT_LIST = {Sense.CAMERA: "canary-islands", Sense.HYDROPHONE: "canary-marine"}

_SHIPPED = Path(__file__).parent / "data"
_USUAL_LEVEL = {
    Status.INVASIVE: Level.ALERT,
    Status.PROTECTED: Level.ALERT,
    Status.UNKNOWN: Level.REVIEW,
    Status.ENDEMIC: Level.LOG,
    Status.NATIVE: Level.LOG,
}
_AnyCase = BeforeValidator(lambda word: taxonomy.key(word) if isinstance(word, str) else word)


class Rule(Settings):
    taxon: str = Field(min_length=1)
    status: Annotated[Status, _AnyCase]
    chosen_level: Annotated[Level | None, _AnyCase] = Field(None, alias="level")
    threshold: float | None = Field(None, gt=0, le=1)
    """The probability from which the rule holds. Without it, the model card decides."""

    @property
    def level(self) -> Level:
        return self.chosen_level or _USUAL_LEVEL[self.status]

    @property
    def keys(self) -> set[str]:
        """The name as typed and, for a common name or a synonym, the scientific one."""
        scientific = taxonomy.shipped().lineage(self.taxon)[-1].name
        return {taxonomy.key(self.taxon), taxonomy.key(scientific)}


class WatchList(Settings):
    version: Literal[1] = 1
    watch: tuple[Rule, ...] = Field(min_length=1)

    @classmethod
    def load(cls, source: str | Path) -> Self:
        """From the name of a shipped list, or from a file."""
        shipped = {path.stem: path for path in sorted(_SHIPPED.glob("*.toml"))}
        path = shipped.get(str(source), Path(source))
        if not path.is_file():
            raise ConfigError(f"no watch list {source}: give a file or one of {', '.join(shipped)}")
        return read_toml(path, cls)

    @model_validator(mode="after")
    def _each_taxon_once(self) -> Self:
        seen: set[str] = set()
        for rule in self.watch:
            if seen & rule.keys:
                raise ValueError(f"{rule.taxon} is listed twice")
            seen |= rule.keys
        return self
