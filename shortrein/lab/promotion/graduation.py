"""The steps of graduation. Each refuses a rule that has not finished the one before."""

from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from shortrein.core.errors import ConflictError, InputError
from shortrein.core.hashing import digest
from shortrein.desk.config import Config
from shortrein.escalation import rollback
from shortrein.escalation.criteria import Criteria
from shortrein.escalation.ledger import Ledger, Stage
from shortrein.lab.leakage.audit import audit
from shortrein.lab.oracle.figures import Aim
from shortrein.lab.page import Check
from shortrein.lab.promotion import bar, training
from shortrein.lab.promotion.pairs import Pairs
from shortrein.lab.promotion.qualification import qualify
from shortrein.lab.promotion.report import NEXT, PromotionReport
from shortrein.lab.promotion.shadow import Shadow
from shortrein.lab.settings import LabSettings, Stakes
from shortrein.lab.typed_files import read_typed
from shortrein.store.database import Database

CRITERIA_FILE = "promotion.toml"


@dataclass(frozen=True)
class Graduation:
    config: Config

    def train(self, file: Path, features: Sequence[str], cap: float) -> PromotionReport:
        if not 0 < cap <= 1:
            raise InputError("--cap is a share, above 0 and at most 1.")
        earlier = self._current()
        if earlier and earlier.stage == "active":
            raise ConflictError("A rule is active. Roll it back before you train another.")
        pairs = Pairs.read(file, features)
        checks = training.eligibility(pairs, bar.BARS[self._stakes].items)
        if not all(check.met for check in checks):
            return PromotionReport.of(None, "These outcomes cannot support a learned rule.", checks=checks)
        ledger = Ledger(rule=training.fit(pairs, features, cap))
        seen = sorted({*pairs.hashes, *(earlier.seen if earlier else ())})
        headroom = float((pairs.strong & ~pairs.weak).mean())
        bar.suggest_criteria(self.config.root / CRITERIA_FILE, self._stakes, headroom, cap)
        summary = f"Trained on {len(pairs.hashes):,} items."
        return self._record(ledger.then("trained", summary, items=seen), checks=checks)

    def audit(self, file: Path) -> PromotionReport:
        ledger = self._at("audit", "trained")
        pairs = Pairs.read(file, ledger.rule.features)
        if pairs.data_hash != ledger.rule.trained_on:
            raise ConflictError(f"{file.name} is not what the rule was trained on. Audit it on that file.")
        leakage = audit(pairs.items)
        checks = [
            Check(need="The leakage audit passes", met=leakage.verdict == "pass", found=leakage.verdict)
        ]
        if leakage.verdict == "fail":
            return PromotionReport.of(ledger, leakage.page().verdict, checks=checks, leakage=leakage)
        return self._record(ledger.then("audited", leakage.page().verdict), checks=checks, leakage=leakage)

    def shadow(self, file: Path | None) -> PromotionReport:
        ledger = self._at("shadow", "audited", "shadow", "observed")
        if ledger.stage == "audited":
            ledger = ledger.then("shadow", "Its shadow began.")
            ledger.write(self.config.root)
            if file is None:
                return self.status()
        pairs = Pairs.read(file, ledger.rule.features, ledger.seen) if file else None
        shadow = Shadow.on_pairs(ledger, pairs) if pairs else Shadow.on_record(ledger, self.config)
        needed, seen = bar.BARS[self._stakes].items, shadow.agreement.total
        checks = [Check(need=f"At least {needed} new items in shadow", met=seen >= needed, found=f"{seen}")]
        if seen < needed:
            return PromotionReport.of(
                ledger, "It has not been in shadow long enough.", checks=checks, shadow=shadow
            )
        summary = f"In shadow it agreed with the gate on {shadow.agreement}; regret {shadow.regret}."
        observed = ledger.then("observed", summary, items=pairs.hashes if pairs else ())
        return self._record(observed, checks=checks, shadow=shadow)

    def register(self, amend: bool) -> PromotionReport:
        ledger, criteria = self._at("register", "observed", "registered"), self._criteria()
        if ledger.registrations and not amend:
            raise ConflictError("A promotion rule is registered. To change it on the record, add --amend.")
        done = "Amended to" if ledger.registrations else "Registered"
        summary = f"{done} promotion rule {digest(criteria.model_dump(mode='json'))[:12]}."
        return self._record(ledger.then("registered", summary, criteria))

    def qualify(self, file: Path) -> PromotionReport:
        ledger = self._at("qualify", "registered")
        if self._criteria() != ledger.registrations[-1]:
            raise ConflictError(
                f"{CRITERIA_FILE} was edited after it was registered. Restore it, or use `register --amend`."
            )
        pairs = Pairs.read(file, ledger.rule.features, ledger.seen)
        escalated = pairs.escalated_by(ledger.rule)
        results = [qualify(pairs, escalated, criteria.promotion) for criteria in ledger.registrations]
        *earlier, latest = results
        summary = f"It {latest.verdict} its qualification. A random policy passes {latest.by_chance}."
        if earlier:
            summary += f" Under the original rule it {earlier[0].verdict}."
        return self._record(
            ledger.then(
                "active" if latest.verdict == "passes" else "registered", summary, items=pairs.hashes
            ),
            checks=latest.checks,
            before_amendment=[result.checks for result in earlier],
            random_pass=latest.by_chance,
            aim=Aim.of(pairs.weak, pairs.strong, escalated),
        )

    def roll_back(self, by: str) -> PromotionReport:
        ledger = self._at("rollback", "active")
        with closing(Database.open(self.config.database_url)) as database:
            rollback.demote(database, ledger, by)
        return self._record(ledger.then("demoted", f"Demoted by {by}."))

    def status(self) -> PromotionReport:
        ledger = self._current()
        return PromotionReport.of(
            ledger, ledger.entries[-1].summary if ledger else "No rule has been trained."
        )

    @property
    def _stakes(self) -> Stakes:
        return self.config.section("lab", LabSettings).stakes

    def _current(self) -> Ledger | None:
        """With any demotion that the database knows of, or that is due."""
        ledger = Ledger.read(self.config.root)
        if ledger and ledger.stage == "active":
            with closing(Database.open(self.config.database_url)) as database:
                if by := rollback.demotion(database, ledger):
                    ledger = ledger.then("demoted", f"Demoted by {by}.")
                    ledger.write(self.config.root)
        return ledger

    def _at(self, step: str, *stages: Stage) -> Ledger:
        ledger = self._current()
        if ledger is None or ledger.stage not in stages:
            stage = ledger.stage if ledger else None
            where = f"The rule's stage is {stage}" if stage else "No rule has been trained"
            raise ConflictError(f"{where}, so `{step}` is refused. {NEXT[stage]}")
        return ledger

    def _criteria(self) -> Criteria:
        criteria = read_typed(self.config.root / CRITERIA_FILE, Criteria)
        bar.refuse_if_lax(criteria.promotion, self._stakes)
        return criteria

    def _record(self, ledger: Ledger, **findings: Any) -> PromotionReport:
        ledger.write(self.config.root)
        return PromotionReport.of(ledger, ledger.entries[-1].summary, **findings)
