"""`[shop]` in desk.toml."""

from contracts.terms import Terms


class ShopSettings(Terms):
    tables: str = "tables"
    """CSV files, imported once into the database."""
    database_url: str = "sqlite:///.shortrein/shop.db"
    policies: str = "policies"
    internal_policies: str | None = None

    @property
    def terms(self) -> Terms:
        return Terms(**self.model_dump(include=set(Terms.model_fields)))
