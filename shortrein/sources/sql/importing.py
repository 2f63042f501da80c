"""Keeping a database of our own in step with a company's files, and with the actions that they lack."""

import json
import threading
import time
import zlib
from pathlib import Path

from sqlalchemy import (
    URL,
    Column,
    Connection,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    column,
    delete,
    exc,
    exists,
    func,
    insert,
    inspect,
    select,
)

from shortrein.core.errors import DeskError, ShortreinError
from shortrein.core.evidence import Failed
from shortrein.core.values import digest, digest_bytes
from shortrein.sources.sql import record
from shortrein.sources.sql.connection import failure_of, one_transaction
from shortrein.sources.sql.edits import Edit, Editor
from shortrein.sources.sql.record import imported
from shortrein.sources.sql.schema import MappingError, Schema, TableMap
from shortrein.sources.sql.sharing import Export, OlderExportError, Sharing, admit, history
from shortrein.sources.sql.table_files import Cells, Convert, converted, files_of, find_file, read_table
from shortrein.telemetry.logs import log

FORMAT = 2
_SETTLE_SECONDS = 0.5
"""A file that changed more recently may still be being written."""

Stamp = tuple[int, int, int] | None
Files = dict[str, Path | list[Cells] | None]
"""For each table: its file, the rows that the desk made for it, or nothing."""


class Import:
    def __init__(
        self,
        schema: Schema,
        files: Path | None,
        url: URL,
        setting: str,
        convert: Convert | None,
        sharing: Sharing | None,
    ) -> None:
        """Without `files`, another machine has them, and keeps the database in step."""
        self._schema, self._folder, self._url, self._setting = schema, files or Path(), url, setting
        self._has_files = files is not None
        self._convert, self._sharing = convert, sharing
        self._currency: str | None = getattr(schema, "currency", None)
        """A desk that deals in money adds this setting to its `Schema`."""
        self.editors = {name: Editor(name, declared) for name, declared in schema.mapping.items()}
        self.problem: str | None = None
        """Why the files cannot be imported as they are now. It may quote a cell."""
        self._present: set[str] = set()
        self._stamps: dict[Path, Stamp] = {}
        self._database = Path(url.database or "") if url.get_backend_name() == "sqlite" else None
        self._inode: int | None = None
        self._lock = threading.Lock()

    @property
    def schema(self) -> Schema:
        """The mapping to read the database by."""
        mapping = {name: _renamed(declared) for name, declared in self._schema.mapping.items()}
        return self._schema.model_copy(update={"mapping": mapping})

    def start(self) -> bool:
        """Imports what has changed, all or nothing. False if the database has tables of its own."""
        with one_transaction(self._url) as connection:
            record.take_turn(connection)
            existing = inspect(connection).get_table_names()
            if existing and imported.name not in existing:
                log.warning("%s.tables is not imported: the database has tables of its own.", self._setting)
                return False
            for name in (name for name, declared in self._schema.mapping.items() if declared.query):
                raise MappingError(f"{self._setting}.mapping.{name}.query needs a database, and not files.")
            if not self._has_files:
                if not existing:
                    raise DeskError(
                        f"{self._setting}.tables has not been imported. Run `shortrein deploy` again."
                    )
                return True
            if self._sharing and not self._sharing.at_start:
                self._watch(connection, self._sharing)
                return True
            if record.is_first_format(connection):
                self._upgrade(connection)
            record.create(connection)
            self._stamps = self._update(connection)
        self._inode = _inode(self._database)
        return True

    def refresh(self) -> Failed | None:
        """Imports any file that has changed. If that fails, nothing may be read: it would be out of date."""
        if self._database and _inode(self._database) != self._inode:
            return Failed("unavailable", f"{self._database.name} was removed or replaced. Restart the desk.")
        if self._has_changed():
            if not self._lock.acquire(timeout=self._schema.seconds):
                return Failed("timeout", f"The files in {self._setting}.tables are still being imported.")
            try:
                if self._has_changed():
                    self._import_again()
            except exc.SQLAlchemyError as error:
                return failure_of(error, self._setting, self._schema.seconds)
            finally:
                self._lock.release()
        if self.problem:
            reason = f"The files in {self._setting}.tables cannot be imported. `shortrein doctor` says why."
            return Failed("unavailable", reason)
        return None

    def _has_changed(self) -> bool:
        return any(_stamp(path) != stamp for path, stamp in self._stamps.items())

    def _import_again(self) -> None:
        newest = max((stamp[0] for stamp in map(_stamp, self._stamps) if stamp), default=0) / 1e9
        if 0 <= (age := time.time() - newest) < _SETTLE_SECONDS:
            time.sleep(_SETTLE_SECONDS - age)
        tried = _stamps(self._folder)
        if self._sharing and not self._sharing.on_change():
            self._say_not_imported("the changed files")
            self.problem, self._stamps = None, tried
            return
        try:
            with one_transaction(self._url) as connection:
                record.take_turn(connection)
                stamps = self._update(connection)
        except OlderExportError as error:
            log.warning("Nothing was imported from %s.tables. %s", self._setting, error)
            self.problem, self._stamps = None, tried
        except (ShortreinError, OSError) as error:
            log.warning("Tickets cannot be answered from %s.tables. %s", self._setting, error)
            self.problem, self._stamps = str(error), tried
        else:
            self.problem, self._stamps = None, stamps

    def _watch(self, connection: Connection, sharing: Sharing) -> None:
        if sharing.catches_up:
            self._stamps = {self._folder: None}
            return
        self._stamps = _stamps(self._folder)
        for latest in history(connection)[:1]:
            if changed := Export.of(files_of(self._folder)).differs_from(latest):
                self._say_not_imported(", ".join(changed))

    def _say_not_imported(self, what: str) -> None:
        log.warning(
            "The deployed desk's %s.tables are read, and not %s here. `shortrein deploy` imports those.",
            *(self._setting, what),
        )

    def _update(self, connection: Connection) -> dict[Path, Stamp]:
        """Returns the stamps of what was read."""
        stamps = _stamps(self._folder)
        files = self._find_files()
        read = [file for file in files.values() if isinstance(file, Path)]
        if any(isinstance(rows, list) for rows in files.values()):
            read = files_of(self._folder)
        if self._sharing:
            admit(connection, Export.of(read), takes_older=self._sharing.takes_older)
        known = {row.name: row.digest for row in connection.execute(select(imported))}
        versions = {name: self._version(name, file) for name, file in files.items()}
        standing = edits = record.standing_edits(connection)
        changed = [name for name in files if known.get(name) != versions[name]]
        for name in changed:
            standing = self._replace(connection, name, files[name], standing)
            if name in known:
                log.info("The table %s has changed, and was imported again.", name)
        if spent := self._spent_counters(standing, files):
            standing = [edit for edit in standing if edit not in spent]
            for name in dict.fromkeys(edit.table for edit in spent):
                standing = self._replace(connection, name, files[name], standing)
        if moving := [file for file in read if _stamp(file) != stamps.get(file)]:
            raise DeskError(f"{moving[0].name} is still being written. Try again once it is complete.")
        if standing != edits:
            record.set_edits(connection, standing)
        if changed:
            connection.execute(delete(imported).where(imported.c.name.in_(changed)))
            connection.execute(insert(imported), [{"name": it, "digest": versions[it]} for it in changed])
            self._warn_of_loose_rows(connection)
        self._present = {name for name, file in files.items() if file is not None}
        return {path: stamp for path, stamp in stamps.items() if path in (self._folder, *read)}

    def _find_files(self) -> Files:
        """A file that the mapping names comes before what the desk makes."""
        made = converted(self._convert, self._folder, self._setting, self._currency) if self._convert else {}
        files: Files = {
            name: made[name]
            if name in made and not declared.table
            else find_file(self._folder, name, declared, self._setting)
            for name, declared in self._schema.mapping.items()
        }
        if gone := [name for name, file in files.items() if file is None and name in self._present]:
            raise DeskError(f"The table {gone[0]} has gone. Put it back, or restart the desk to do without.")
        return files

    def _version(self, name: str, file: Path | list[Cells] | None) -> str:
        declared = self._schema.mapping[name].model_dump(mode="json")
        content = file.read_bytes() if isinstance(file, Path) else json.dumps(file).encode()
        return digest([FORMAT, declared, self._currency, None if file is None else digest_bytes(content)])

    def _replace(
        self, connection: Connection, name: str, file: Path | list[Cells] | None, edits: list[Edit]
    ) -> list[Edit]:
        """Returns the edits, less those to this table that its file has overtaken."""
        declared = self._schema.mapping[name]
        if isinstance(file, Path):
            exported = read_table(file, name, declared, self._setting, self._currency)
        else:
            exported = [dict(row) for row in file or ()]
        rows, kept = self.editors[name].replay(exported, [edit for edit in edits if edit.table == name])
        table = self._table(name, declared)
        _empty(connection, table)
        if rows:
            fields = [column.name for column in table.c if column.name != "seq"]
            connection.execute(insert(table), [{field: row.get(field) for field in fields} for row in rows])
        standing = set(map(id, kept))
        return [edit for edit in edits if edit.table != name or id(edit) in standing]

    def _spent_counters(self, edits: list[Edit], files: Files) -> list[Edit]:
        """A balance can come back to where it was. A later file is right once the ledger shows the action."""
        unshown = {(edit.action, edit.table) for edit in edits if edit.before is None}
        return [
            edit
            for edit in edits
            if any((edit.action, table) not in unshown for table in edit.entered_in)
            if isinstance(file := files.get(edit.table), Path) and self.editors[edit.table].is_counter(edit)
            if file.stat().st_mtime > edit.at
        ]

    def _upgrade(self, connection: Connection) -> None:
        edits: list[Edit] = []
        for name, packed in connection.execute(select(imported.c.name, column("rows", LargeBinary))).all():
            if name in self.editors:
                edits += self.editors[name].between(
                    json.loads(zlib.decompress(packed)), _held(connection, name)
                )
        imported.drop(connection)
        record.create(connection)
        record.add_edits(connection, edits)

    def _warn_of_loose_rows(self, connection: Connection) -> None:
        """An id that two files spell differently leaves an order without its lines."""
        tables = {name: self._table(name, declared) for name, declared in self._schema.mapping.items()}
        for name, declared in self._schema.mapping.items():
            for field, target in declared.links.items():
                other, key = target.split(".")
                if (link := tables[name].c.get(field)) is None or key not in tables[other].c:
                    continue
                matched = exists().where(tables[other].alias().c[key] == link).correlate(tables[name])
                if loose := connection.scalar(select(func.count(link)).where(~matched)):
                    log.warning(
                        "%s.%s matches no %s in %d of its rows. Check the ids.", name, field, target, loose
                    )

    def _table(self, name: str, declared: TableMap) -> Table:
        fields = [field for field in declared.columns if declared.column_of(field)]
        columns = [Column(field, Text, primary_key=field == declared.key) for field in fields]
        numbering = [] if declared.key else [Column("seq", Integer, primary_key=True)]
        table = Table(name, MetaData(), *numbering, *columns)
        targets = {relation.to for relation in self._schema.relations.values()}
        for field in fields:
            if field != declared.key and (field == declared.owner or f"{name}.{field}" in targets):
                Index(f"{name}_{field}", table.c[field])
            elif "email" in field:
                Index(f"{name}_{field}", func.lower(table.c[field]))
        return table


def _empty(connection: Connection, table: Table) -> None:
    """It is dropped only if its columns have changed: a reader on PostgreSQL would find the new one empty."""
    inspector = inspect(connection)
    if inspector.has_table(table.name):
        columns = [each["name"] for each in inspector.get_columns(table.name)]
        key = inspector.get_pk_constraint(table.name)["constrained_columns"]
        if (columns, key) == (table.c.keys(), table.primary_key.columns.keys()):
            connection.execute(delete(table))
            return
        table.drop(connection)
    table.create(connection)


def _held(connection: Connection, name: str) -> list[Cells]:
    columns = [each["name"] for each in inspect(connection).get_columns(name)]
    table = Table(name, MetaData(), *(Column(each, Text) for each in columns))
    query = select(*(each for each in table.c if each.name != "seq")).order_by(table.c[0])
    return [dict(row) for row in connection.execute(query).mappings()]


def _renamed(declared: TableMap) -> TableMap:
    """Imported tables and columns bear the mapping's own names."""
    columns = {name: how.model_copy(update={"column": None}) for name, how in declared.columns.items()}
    return declared.model_copy(update={"table": None, "columns": columns})


def _stamp(path: Path) -> Stamp:
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_mtime_ns, status.st_ctime_ns, status.st_size


def _stamps(folder: Path) -> dict[Path, Stamp]:
    """Of a workbook, or of a folder and all in it."""
    return {path: _stamp(path) for path in (folder, *folder.glob("*"))}


def _inode(file: Path | None) -> int | None:
    try:
        return file.stat().st_ino if file else None
    except OSError:
        return None
