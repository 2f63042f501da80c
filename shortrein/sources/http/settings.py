"""An API, as desk.toml declares it."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from shortrein.core.frozen import Frozen


class FieldMap(Frozen):
    path: str
    """Keys and list positions, joined by dots."""
    type: Literal["text", "number", "date", "truth"] = "text"
    optional: bool = False


class Paging(Frozen):
    by: Literal["link", "cursor", "page"]
    """`link` follows the address at `next`, or else the Link header. `page` counts until a page is empty."""
    next: str | None = None
    """Where the answer holds the next cursor or address."""
    parameter: str | None = None
    """The query parameter that takes the cursor or page number. By default, `cursor` or `page`."""

    @model_validator(mode="after")
    def _cursor_has_a_place(self) -> Self:
        if self.by == "cursor" and not self.next:
            raise ValueError("paging by cursor needs `next`, the place of the cursor in the answer")
        return self


class Endpoint(Frozen):
    path: str = Field(pattern=r"^/[^?#]*$")
    """With `{name}` for an argument, and `{customer}` for the customer in scope."""
    query: dict[str, str] = {}
    records: str = ""
    """Where the answer holds the record, or the list of them. By default it is the whole answer."""
    fields: dict[
        str, Annotated[FieldMap, BeforeValidator(lambda how: {"path": how} if isinstance(how, str) else how)]
    ] = Field(min_length=1)
    owner: str | None = None
    """Where a record holds its customer's id. Anyone else's record is dropped."""
    public: bool = False
    paging: Paging | None = None

    @model_validator(mode="after")
    def _says_whose(self) -> Self:
        scoped = self.owner is not None or any(
            "{customer}" in part for part in (self.path, *self.query.values())
        )
        if scoped == self.public:
            raise ValueError("say whose its records are, with {customer} or owner, or else public = true")
        return self


class ApiSettings(Frozen):
    url: str = Field(pattern=r"^https?://[^/@\s]+(/[^?#\s]*)?$")
    token_variable: str | None = None
    """The name of the environment variable that holds the credential."""
    token_header: str = "Authorization"
    """In `Authorization` the credential follows "Bearer ", unless it names its own scheme."""
    endpoints: dict[str, Endpoint] = Field(min_length=1)
    health_path: str = ""
    seconds: float = Field(8, gt=0)
    """For one fetch, with all its pages and tries."""
    tries: int = Field(3, ge=1, le=10)
    max_pages: int = Field(20, ge=1)
