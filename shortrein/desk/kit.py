"""What the engine hands to a desk's `build` function: settings, sources, and the means to assemble it."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from enum import Enum
from itertools import chain
from pathlib import Path
from typing import Any

from sqlalchemy import URL

from shortrein.core.action import ActionData, Executor, Monitor
from shortrein.core.attempt import ASIDE, UNKNOWN
from shortrein.core.errors import DeskError
from shortrein.core.evidence import Record, Result
from shortrein.core.status import Cause
from shortrein.core.values import Frozen, digest
from shortrein.core.verdict import Escalate, Propose, Verdict
from shortrein.desk import imports
from shortrein.desk.config import Config, M
from shortrein.desk.definition import Case, Desk
from shortrein.dialogue.dialogue import Dialogue, Understood
from shortrein.dialogue.examples import DETAIL, RETRACTION
from shortrein.dialogue.matching import Matcher
from shortrein.dialogue.model_reader import ModelReader
from shortrein.dialogue.network import load_network
from shortrein.dialogue.procedures import Procedure
from shortrein.dialogue.reader import LocalReader
from shortrein.dialogue.replies import Replies
from shortrein.routing.encoder import Encoder
from shortrein.routing.router import Rule
from shortrein.sources.documents import Documents
from shortrein.sources.history import History
from shortrein.sources.http import Api, ApiSettings
from shortrein.sources.sql.schema import Schema
from shortrein.sources.sql.sharing import Sharing
from shortrein.sources.sql.table_files import Convert
from shortrein.sources.sql.warehouse import Warehouse
from shortrein.sources.sql.writer import SqlAction, SqlExecutor, Writer
from shortrein.tools.tool import FunctionTool, Source, Tool
from shortrein.tools.toolbox import Toolbox
from shortrein.tools.worker import Findings, Worker

READER, REPLIES = "reader.npz", "replies.toml"
"""Files in a desk's folder, which take the place of those that come with its code."""


@dataclass(frozen=True)
class Kit:
    """What a desk's `build` function is given: its settings, its sources, and `desk`, which assembles it."""

    _config: Config
    encoder: Encoder | None
    """None when the desk runs on word features alone."""
    _own_procedures: Sequence[Procedure] = ()
    _reader: Path | None = None
    _access: imports.Access = field(default_factory=imports.Access)
    _warehouses: dict[str, Warehouse] = field(default_factory=dict)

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
        staff = self._config.carried(internal) if internal else None
        return Documents(self._config.carried(path), self.encoder, internal=staff, cache=cache)

    def warehouse(self, name: str, schema: Schema | None = None, convert: Convert | None = None) -> Warehouse:
        """The database or files that `[name]` maps. `schema` stands for that section, if given.

        convert: makes tables from files of another shape, whenever one changes. It gets their paths, oldest
            first, and returns rows by table: `{"orders": [{"order_id": "1001"}]}`.
        """
        schema = schema or self.section(name, Schema)
        if not (schema.database_url or schema.tables):
            raise DeskError(f"desk.toml: give {name}.database_url, or {name}.tables to import files.")
        config = self._config
        actions_url = self.url(schema.actions_url, f"{name}.actions_url") if schema.actions_url else None

        def opened(url: URL, sharing: Sharing | None = None) -> Warehouse:
            files = imports.files_for(config, schema.tables, actions_url or url)
            return Warehouse(
                schema, url, name, files=files, convert=convert, actions_url=actions_url, sharing=sharing
            )

        stated = self.url(schema.database_url, f"{name}.database_url") if schema.database_url else None
        place = (stated, None) if stated else imports.default_place(config, name, self._access, opened)
        self._warehouses[name] = opened(*place)
        return self._warehouses[name]

    def api(self, name: str) -> Api:
        """The HTTP API that `[name]` maps."""
        return Api(self.section(name, ApiSettings), name)

    @property
    def history(self) -> History:
        """Senders' earlier tickets."""
        return History(self._config.database_url)

    def desk(
        self,
        *,
        name: str,
        procedures: Sequence[Procedure],
        workers: type[Enum],
        tools: Sequence[Tool[Any, Any]],
        identify: Callable[[str], Result[str]],
        rules: Sequence[Rule] = (),
        given: Sequence[Frozen] = (),
        writes_to: Warehouse | None = None,
        executor: Executor | None = None,
        by_hand: Callable[[ActionData], str | None] = lambda action: None,
        monitor: Monitor | None = None,
        resources: Path | None = None,
        remarks: Sequence[str] = (),
        currency: str = "USD",
        today: Callable[[], date] = lambda: datetime.now(UTC).date(),
        id_pattern: re.Pattern[str] | None = None,
        name_in: Callable[[Sequence[Record]], str | None] = lambda records: None,
        panel: Worker[Any, Any] | None = None,
    ) -> Desk[Understood]:
        """A desk made of procedures: these, and any in the `procedures` folder beside desk.toml.

        procedures: their order is the order of a reply's parts and of its actions.
        workers: one enum of them all.
        tools: each built with its sources, as in `get_loans(books)`.
        identify: from the sender's address to the customer whose data the tools may read.
        given: settings that procedures take as parameters. They are part of the bundle.
        writes_to: where each `SqlAction` is applied. `executor` carries out any other action.
        by_hand: for an action that the executor cannot carry out, instructions for the person who gets it.
        monitor: reports actions that fail after they were done.
        resources: a folder with the code's own replies.toml, reader.npz and examples for the reader. An
            advice.toml there, like the shop's, explains its causes of escalation in the report of `run`.
        remarks: labels of examples that ask for nothing by themselves, besides `aside`.
        id_pattern: how an id looks, so that one which is not the sender's is noticed whatever its shape.
        name_in: the customer's name for the greeting, from the records that the workers found.
        panel: the worker that finds what a reviewer sees beside each ticket.
        """
        by_name = {each.name: each for each in (*procedures, *self._own_procedures)}
        for each in procedures:
            if strangers := [member for member in each.workers if not isinstance(member, workers)]:
                remedy = f"Choose among {', '.join(workers.__members__)}"
                raise DeskError(
                    f"The procedure {each.name} names {strangers[0]}, which this desk lacks. {remedy}."
                )
        added = [it for each in self._own_procedures for it in each.workers if not isinstance(it, workers)]
        members = list(dict.fromkeys([*workers, *added]))
        tools = [*tools, *self._tools_for(added, tools)]
        _refuse_namesakes("tools", [tool.name for tool in tools])
        _refuse_namesakes("workers", [member.value.name for member in members])
        folders = [*([resources] if resources else []), self.path(".")]
        weights = [file for folder in folders if (file := folder / READER).is_file()]
        network = load_network(path) if (path := self._reader or next(reversed(weights), None)) else None
        replies = Replies(
            [file for folder in folders if (file := folder / REPLIES).is_file()], currency, today
        )
        readable = {label: each for label, each in by_name.items() if not each.staff_only}
        reader = LocalReader(
            readable, network, Matcher(self.encoder, network), frozenset({ASIDE, *remarks}), id_pattern
        )
        has_service = self._config.has("actions", "url")
        is_a_copy = writes_to is not None and writes_to.is_a_copy and not has_service
        dialogue = Dialogue(
            by_name,
            reader,
            ModelReader(readable, rules, id_pattern),
            replies,
            given,
            today,
            name_in,
            is_a_copy,
            resources,
        )
        kinds = [kind for each in by_name.values() for kind in each.actions]
        for kind in kinds if executor is None else ():
            if not (writes_to and issubclass(kind, SqlAction)):
                owner = next(each.name for each in by_name.values() if kind in each.actions)
                lacking = "`writes_to`" if issubclass(kind, SqlAction) else "an `executor`"
                raise DeskError(
                    f"The procedure {owner} proposes {kind.__name__}, which nothing can carry out. "
                    f"Give the desk {lacking}."
                )
        if writes_to:
            executor = SqlExecutor(
                Writer(writes_to), [kind for kind in kinds if issubclass(kind, SqlAction)], executor
            )

        async def understand(case: Case, tools: Toolbox) -> Understood | Verdict:
            read = case.ticket, case.text, case.classification
            return await dialogue.understand(*read, case.known_customer, case._router, tools)

        def draft(brief: Understood, findings: Findings) -> Verdict:
            verdict = dialogue.draft(brief, findings)
            proposals = verdict.proposals if isinstance(verdict, Propose) and not has_service else ()
            steps = [(proposal.summary, by_hand(proposal.action)) for proposal in proposals]
            if any(how for _, how in steps):
                return Escalate(Cause.BY_HAND, " ".join(filter(None, chain(*steps))))
            return verdict

        return Desk(
            name=name,
            intents={
                **{label: each.category for label, each in readable.items()},
                **dict.fromkeys([DETAIL, RETRACTION, *remarks], UNKNOWN),
            },
            rules=rules,
            tools=tools,
            workers=[member.value for member in members],
            identify=identify,
            understand=understand,
            plan=dialogue.plan,
            draft=draft,
            categorise=dialogue.categorise,
            restate=dialogue.restate if executor else None,
            executor=executor,
            monitor=monitor,
            terms={
                **{name: value for each in given for name, value in each.model_dump(mode="json").items()},
                "reader": network.digest if network else None,
                "replies": digest(replies.sources),
            },
            panel=panel,
            dialogue=dialogue,
        )

    def _tools_for(self, added: Sequence[Enum], built: Sequence[Tool[Any, Any]]) -> list[Tool[Any, Any]]:
        """Those that a file in `procedures` declares. It has no `build`, so parameters name their sources."""
        kinds = dict.fromkeys(kind for member in added for kind in member.value.tools)
        return [
            kind(*(self._source(kind.name, name, source) for name, source in kind.sources.items()))
            for kind in kinds
            if issubclass(kind, FunctionTool) and not any(isinstance(tool, kind) for tool in built)
        ]

    def _source(self, tool: str, name: str, kind: type[Source]) -> Source:
        if kind is Documents:
            return self.documents(name)
        if kind is Warehouse and name in self._warehouses:
            return self._warehouses[name]
        if name not in self._config.written:
            raise DeskError(
                f"The tool {tool} takes `{name}`, and desk.toml has no [{name}]. "
                "Name the parameter after the section that maps its source."
            )
        return self.warehouse(name) if kind is Warehouse else self.api(name)


def _refuse_namesakes(what: str, names: Sequence[str]) -> None:
    if twice := [name for name in names if names.count(name) > 1]:
        raise DeskError(f"Two {what} are named {twice[0]}. Rename one.")
