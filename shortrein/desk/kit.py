"""What the engine hands to a desk's `build` function."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from shortrein.desk.config import Config, M
from shortrein.models.encoder import Encoder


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
