"""What the engine hands to a desk's `build` function."""

from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import URL

from shortrein.core.errors import DeskError
from shortrein.core.hashing import digest
from shortrein.desk.config import Config, M
from shortrein.models.encoder import Encoder
from shortrein.sources.documents import Documents
from shortrein.sources.history import History
from shortrein.sources.http.api import Api
from shortrein.sources.http.settings import ApiSettings
from shortrein.sources.sql.schema import Schema
from shortrein.sources.sql.warehouse import Warehouse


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

    def warehouse(self, name: str, schema: Schema | None = None) -> Warehouse:
        """The database or files that `[name]` maps. `schema` stands for that section, if given."""
        schema = schema or self.section(name, Schema)
        if not (schema.database_url or schema.tables):
            raise DeskError(f"desk.toml: give {name}.database_url, or {name}.tables to import files.")
        url = self.url(schema.database_url or f"sqlite:///.shortrein/{name}.db", f"{name}.database_url")
        return Warehouse(
            schema,
            url,
            name,
            files=self.path(schema.tables) if schema.tables else None,
            actions_url=self.url(schema.actions_url, f"{name}.actions_url") if schema.actions_url else None,
        )

    def api(self, name: str) -> Api:
        """The HTTP API that `[name]` maps."""
        return Api(self.section(name, ApiSettings), name)

    @property
    def history(self) -> History:
        """Senders' earlier tickets."""
        return History(self._config.database_url)
