"""The mapping, as desk.toml declares it. It holds names alone, never SQL."""

from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, model_validator

from shortrein.core.frozen import Frozen


def _qualified(name: str) -> str:
    if name.count(".") != 1:
        raise ValueError(f"write {name!r} as table.field")
    return name


def _short_for(key: str) -> BeforeValidator:
    return BeforeValidator(lambda value: {key: value} if isinstance(value, str) else value)


Qualified = Annotated[str, AfterValidator(_qualified)]
Words = Annotated[
    tuple[str, ...],
    Field(min_length=1),
    BeforeValidator(lambda words: [str(w) for w in (words if isinstance(words, list | tuple) else [words])]),
]


class ColumnMap(Frozen):
    column: str | None = None
    """By default, the field's own name."""
    type: Literal["text", "number", "date", "truth"] = "text"
    words: dict[str, Words] = {}
    """For each of our words, theirs. The first is the one that is written."""
    decimals: int = Field(0, ge=0, le=8)
    """2 for an amount that is stored in cents."""
    value: str | int | bool | None = None
    """A constant, for a field that has no column."""
    optional: bool = False
    """Its cells may be empty; and, unless `column` names it, the column may be absent."""

    def meanings(self) -> dict[str, str]:
        """Our word for each of theirs, in lower case. A space may stand for an underscore."""
        meanings = {}
        for ours, theirs in self.words.items():
            for word in theirs:  # SQLite lowers ASCII letters alone
                meanings[word.lower()] = meanings[word.encode().lower().decode()] = ours
        return {word.replace("_", " "): ours for word, ours in meanings.items()} | meanings

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        theirs = [word.lower() for words in self.words.values() for word in words]
        if twice := sorted({word for word in theirs if theirs.count(word) > 1}):
            raise ValueError(f"words lists {twice[0]!r} twice; give it one meaning")
        if self.column is not None and self.value is not None:
            raise ValueError("give column or value, not both")
        return self


Columns = dict[str, Annotated[ColumnMap, _short_for("column")]]


class TableMap(Frozen):
    table: str | None = None
    """A table or view, perhaps as schema.table; or a file's name without its suffix."""
    columns: Columns = Field(min_length=1)
    """By field. No other column is ever read."""
    key: str | None = None
    """The field that no two rows share."""
    order: tuple[str, ...] = ()
    """Rows come by these fields, then by the key."""
    links: dict[str, Qualified] = {}
    """Fields that hold another table's key."""
    owner: str | None = None
    """The field that holds the customer's id, or that links to a table which has an owner."""
    public: bool = False

    def column_of(self, field: str) -> str | None:
        """None for a constant, and for an optional field whose name is that of another field's column."""
        how = self.columns[field]
        taken = {other.column.casefold() for other in self.columns.values() if other.column}
        if how.value is not None or (how.optional and not how.column and field.casefold() in taken):
            return None
        return how.column or field

    @model_validator(mode="after")
    def _says_whose(self) -> Self:
        if self.public == (self.owner is not None):
            raise ValueError('say whose its rows are, with either owner = "FIELD" or public = true')
        return self


class Measure(Frozen):
    of: str
    """The table whose rows it is over. With neither `sum` nor `distinct`, it counts them."""
    sum: str | None = None
    """Fields and numbers, joined by +, - and *."""
    distinct: str | None = None
    where: dict[str, Words] = {}

    @model_validator(mode="after")
    def _one_aggregate(self) -> Self:
        if self.sum and self.distinct:
            raise ValueError("give sum or distinct, not both")
        return self


class Dimension(Frozen):
    field: Qualified
    by: Literal["year", "month"] | None = None


class Filter(Frozen):
    field: Qualified
    test: Literal["=", "<", "<=", ">", ">="] = "="


class Relation(Frozen):
    """It leads from a row to the rows whose `to` field equals its `from` field."""

    model_config = ConfigDict(validate_by_name=True)

    source: Qualified = Field(alias="from")
    to: Qualified


class Schema(Frozen):
    database_url: str | None = None
    actions_url: str | None = None
    """Where approved actions write, if that takes another role than `database_url`."""
    tables: str | None = None
    """A folder of files, or one workbook, to import."""
    mapping: dict[str, TableMap] = Field(min_length=1)
    measures: dict[str, Measure] = {}
    dimensions: dict[str, Annotated[Dimension, _short_for("field")]] = {}
    filters: dict[str, Annotated[Filter, _short_for("field")]] = {}
    relations: dict[str, Relation] = {}
    max_rows: int = Field(5000, ge=1)
    max_depth: int = Field(3, ge=1)
    seconds: float = Field(5, gt=0)
