"""How a rule that nobody obeys compares with the deterministic gate."""

from contextlib import closing
from typing import Self

from shortrein.core.frozen import Frozen
from shortrein.core.rates import Rate
from shortrein.desk.config import Config
from shortrein.escalation.ledger import Ledger
from shortrein.escalation.rollback import advice_given
from shortrein.lab.promotion.pairs import Pairs
from shortrein.store.database import Database
from shortrein.store.judgements import judgements

WINDOW = 5000


class Shadow(Frozen):
    agreement: Rate
    """Where the rule, like the gate, would keep the answer."""
    regret: Rate
    """Of judged answers: the rule would keep a wrong one, or escalate a right one."""
    gate_regret: Rate
    """The same for the gate alone, which kept them all."""

    @classmethod
    def on_pairs(cls, ledger: Ledger, pairs: Pairs) -> Self:
        wanted = pairs.wanted_by(ledger.rule)
        return cls(
            agreement=Rate.of(~wanted), regret=Rate.of(wanted == pairs.weak), gate_regret=Rate.of(~pairs.weak)
        )

    @classmethod
    def on_record(cls, ledger: Ledger, config: Config) -> Self:
        """By ticket. People's judgements say which were right."""
        with closing(Database.open(config.database_url)) as database, database.reading() as connection:
            given = advice_given(connection, ledger.id, ledger.entries[0].at, WINDOW)
            judged = judgements(connection, given)
        wanted = {ticket: any(advice.would for advice in advices) for ticket, advices in given.items()}
        return cls(
            agreement=Rate.of(not flag for flag in wanted.values()),
            regret=Rate.of(wanted[ticket] == right for ticket, right in judged.items()),
            gate_regret=Rate.of(not right for right in judged.values()),
        )

    def rows(self) -> list[tuple[str, Rate]]:
        return [
            ("Agreement with the gate", self.agreement),
            ("Regret of the rule", self.regret),
            ("Regret of the gate alone", self.gate_regret),
        ]
