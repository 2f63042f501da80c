"""What the engine hands to a desk's `build` function."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from shortrein.core.hashing import digest
from shortrein.desk.config import Config, M
from shortrein.models.encoder import Encoder
from shortrein.sources.documents import Documents


@dataclass(frozen=True)
class Kit:
    _config: Config
    encoder: Encoder | None
    """None when the desk runs on word features alone."""

    def section(self, name: str, model: type[M]) -> M:
        """The desk's own `[name]` table in desk.toml, with SHORTREIN_NAME__* over it."""
        return self._config.section(name, model)

    def path(self, value: str) -> Path:
        """A path from a setting, relative to the desk's folder."""
        return self._config.path(value)

    def url(self, value: str, setting: str) -> URL:
        """A database URL from the setting so named. A SQLite path is relative to the desk's folder."""
        return self._config.url(value, setting)

    def documents(self, path: str, *, internal: str | None = None) -> Documents:
        """A folder of documents, and perhaps one for staff only, with their index kept between starts."""
        cache = self.path(f".shortrein/documents-{digest([path, internal])[:8]}.db")
        staff = self.path(internal) if internal else None
        return Documents(self.path(path), self.encoder, internal=staff, cache=cache)
