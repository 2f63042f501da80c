"""shortrein router suggest"""

from pathlib import Path

from shortrein.cli.lab.output import HtmlFile, present
from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.person import database_of
from shortrein.cli.router.options import EncoderName, encoder_named, read_texts
from shortrein.core.errors import InputError
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.files.rows import BadRow
from shortrein.lab.page import Page, Report, Table, counted, excerpt
from shortrein.models.encoder import DEFAULT_ENCODER
from shortrein.routing import suggestions
from shortrein.routing.smells import smells
from shortrein.store.routed import latest_outcomes, unplaced
from shortrein.store.statistics import Watch, unknown_watch

SHOWN = 20


class Suggested(Report):
    texts: int
    suggestions: list[suggestions.Suggestion]
    unknown_rate: Watch | None = None
    warnings: list[str] = []

    def page(self) -> Page:
        rows = [
            [one.name, one.share.count, " | ".join(excerpt(text, 90) for text in one.samples)]
            for one in self.suggestions
        ]
        columns = ["words", "tickets", "such as"]
        tables = [
            Table("Largest groups", columns, rows[:SHOWN]),
            Table("Smaller", columns, rows[SHOWN:], detail=True),
        ]
        if watch := self.unknown_rate:
            tables.append(
                Table("Unknown rate", [], [["This week", watch.this_week], ["Last week", watch.last_week]])
            )
        return Page(
            title="Suggested categories",
            verdict=f"{counted(len(rows), 'group')} among {counted(self.texts, 'unknown ticket')}.",
            next_step="For a group worth handling, add its texts to the examples under a new label."
            if rows
            else "Try again when more have arrived.",
            tables=tables,
            notes=self.warnings,
        )


def suggest(
    file: Path | None = None,
    /,
    *,
    encoder: EncoderName = None,
    desk: DeskFolder = None,
    json: AsJson = False,
    html: HtmlFile = None,
) -> int:
    """Group unknown tickets into suggested categories.

    Parameters
    ----------
    file
        A table with a column named text, or body. Default: the tickets that the desk could not place.
    """
    if encoder and not file:
        raise InputError("--encoder goes with a file. A desk's encoder is set in desk.toml.")
    return present(_from_file(file, encoder) if file else _from_desk(desk), json, html)


def _from_file(file: Path, encoder: str | None) -> Suggested:
    texts = []
    for text in read_texts(file):
        if isinstance(text, BadRow):
            raise InputError(f"{text}.")
        texts.append(text)
    found = suggestions.suggest(texts, encoder_named(encoder or DEFAULT_ENCODER))
    read = min(len(texts), suggestions.MOST_TEXTS)
    warnings = [f"Only the first {read:,} of {len(texts):,} rows were read."] if read < len(texts) else []
    return Suggested(texts=read, suggestions=found, warnings=warnings)


def _from_desk(folder: Path | None) -> Suggested:
    loaded = load_desk(Config.find(folder))
    with database_of(folder) as database, database.reading() as connection:
        texts = unplaced(connection, suggestions.MOST_TEXTS)
        watch = unknown_watch(connection)
        warnings = smells(loaded.desk.categories, latest_outcomes(connection, suggestions.MOST_TEXTS))
    if watch.alarm:
        warnings.append(
            "The unknown rate has risen significantly: the categories have fallen behind the traffic."
        )
    found = suggestions.suggest(texts, loaded.router.classifier.encoder)
    return Suggested(texts=len(texts), suggestions=found, unknown_rate=watch, warnings=warnings)
