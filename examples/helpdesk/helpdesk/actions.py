"""The one action. It runs only after a person approves, and only once."""

from dataclasses import dataclass

from shortrein import Action, ActionData, Changes, Done, Evidence, Failed, Refused, Result, Writer


class GrantLicence(Action):
    kind: str = "grant_licence"
    software: str


@dataclass(frozen=True)
class Granter:
    writer: Writer
    idempotent: bool = True

    def execute(self, action: ActionData, customer: str, key: str) -> Done | Refused | Failed:
        def grant(changes: Changes) -> str:
            changes.insert("licences", {"staff": customer, "software": action["software"]})
            return f"{action['software']} was granted."

        return self.writer.once(customer, key, grant)

    def read_back(self, action: ActionData, customer: str, key: str) -> Result[Evidence]:
        return self.writer.receipt(key)
