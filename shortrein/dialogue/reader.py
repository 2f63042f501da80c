"""The local reader: it labels a ticket and marks its words, then fills each request's slots."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from heapq import nlargest
from itertools import pairwise
from typing import Self

from shortrein.core.attempt import ASIDE, UNKNOWN, Classification, Part
from shortrein.core.reading import Reading, RequestData, Span
from shortrein.dialogue.calibration import PROPOSAL_ALLOWANCE
from shortrein.dialogue.exact import blanked
from shortrein.dialogue.examples import ADDITION, DETAIL, KEEP, QUALIFIERS, RETRACTION
from shortrein.dialogue.filling import A_LEANING, Filler, Lister, Message, contested
from shortrein.dialogue.matching import Matcher, terms
from shortrein.dialogue.network import Network, Thresholds, joined
from shortrein.dialogue.procedures import Procedure
from shortrein.routing.router import Router
from shortrein.routing.sentences import sentences

MOST_CHARACTERS = 6_000
"""A longer ticket goes to a person: it is sure to hold more than a request."""
_WORTH_NOTING = 0.02
_WORTH_A_FORM = 0.3
_MOST_ALTERNATIVES = 2
_NO_CHANGE = "It follows up an earlier request, and what it changes could not be made out."
_NOTHING = "No request that this desk handles was recognised."
_SOMETHING_ELSE = "Beside what we can handle, it holds something that needs a person."
_LEAST = 0.65
"""The lowest threshold for a proposal that the router's own gives."""
_JOINT = re.compile(r"\b(?:and|but)\b", re.I)
_SHORTEST_CLAUSE = 3
_BARE_ANSWER = 6
"""The most words of an answer that need not resemble any example."""


@dataclass(frozen=True)
class LocalReader:
    procedures: Mapping[str, Procedure]
    network: Network | None
    """Without one, the router reads the ticket sentence by sentence, and nothing is marked."""
    matcher: Matcher
    remarks: frozenset[str]
    """Labels of sentences that ask for nothing by themselves."""
    id_pattern: re.Pattern[str] | None = None

    def thresholds(self, router: Router) -> Thresholds:
        if self.network and router.fixed_threshold is None:
            return self.network.header.thresholds
        reply = router.threshold
        if router.fixed_threshold is not None:
            return Thresholds(reply=reply, proposal=reply)
        return Thresholds(reply=reply, proposal=min(reply, max(1 - PROPOSAL_ALLOWANCE * (1 - reply), _LEAST)))

    def classify(
        self, subject: str, body: str, before: Sequence[RequestData], router: Router
    ) -> Classification:
        text, subject_end = joined(subject, body)
        if len(text) > MOST_CHARACTERS:
            reason = "It is too long to answer automatically."
            return Classification(category=UNKNOWN, confidence=0, layer="classifier", reason=reason)
        needed = {DETAIL, *(it.procedure for it in before if it.asked)} if before else set()
        if self.network is None or not needed <= set(self.network.header.labels):
            odds, spans = self._by_sentence(text, subject_end, before, router)
        else:
            after = before[0].procedure if before else ""
            odds, spans = self._by_network(self.network, text, subject_end, after, router)
        odds = self._uncovered(odds, spans)
        likeliest = {
            self.procedures[name].category: name
            for name in sorted(self.procedures, key=lambda it: odds.get(it, 0))
        }
        kept = {*likeliest.values(), *(label for label, chance in odds.items() if chance >= _WORTH_NOTING)}
        odds = {
            label: round(chance, 6) for label, chance in odds.items() if label in kept
        }  # for a reroute too
        asked = [name for name in self.procedures if odds.get(name, 0) > 0.5]
        lead = UNKNOWN if odds.get(UNKNOWN, 0) > 0.5 or not asked else asked[0]
        parts = [
            Part(
                text=_words_for(label, spans) or body[:200], intent=label, best=label, confidence=odds[label]
            )
            for label in (*asked, UNKNOWN)
            if odds.get(label, 0) > 0.5
        ]
        return Classification(
            category=self.procedures[lead].category if lead != UNKNOWN else UNKNOWN,
            confidence=odds.get(lead, 0),
            layer="classifier",
            reason=f"Read as {' and '.join(part.best for part in parts) or 'no request'}.",
            parts=tuple(parts),
            odds=odds,
            spans=tuple(spans),
        )

    def _uncovered(self, odds: dict[str, float], spans: Sequence[Span]) -> dict[str, float]:
        """ "It is stained, and I want to return it" is one request, unless each has things of its own."""
        odds = dict(odds)
        for name, procedure in self.procedures.items():
            for other, flag in procedure.covers.items() if odds.get(name, 0) > 0.5 else ():
                pair = (name, other)
                things = [it for it in spans if it.role != KEEP]
                ours, theirs = (
                    {terms(it.text) for it in things if _serves(it, label, pair)} for label in pair
                )
                if not (ours - theirs and theirs - ours):
                    chance = odds.pop(other, 0)
                    odds |= {label: max(odds.get(label, 0), chance) for label in (name, flag) if label}
        return odds

    def _by_network(
        self, network: Network, text: str, subject_end: int, after: str, router: Router
    ) -> tuple[dict[str, float], list[Span]]:
        """A sentence that is most like an example which the network has not learned takes its label."""
        odds, spans = network.read(text, subject_end, after)
        spans = _whole_names(spans, text)
        if len(network.header.roles) == 1:  # its examples mark no words
            spans = _sentences(text, subject_end)
        odds |= self._flags_of_each(network, odds, spans, text, subject_end)
        if _is_among(router.classifier.wordings, network.learned):
            return odds, spans
        taught: dict[str, float] = {}
        for sentence in _sentences(text, subject_end):
            found = router.classifier.predict(sentence.text)
            label = max(found.odds, key=found.odds.__getitem__)
            is_news = (
                found.odds[label] > 0.5
                and router.classifier.nearest_wording(sentence.text, label) not in network.learned
            )
            if is_news and (odds.get(label, 0) < network.header.thresholds.reply or odds[UNKNOWN] > 0.1):
                taught[label] = 1 if found.odds[label] >= router.threshold else found.odds[label]
                text = blanked(text, [(sentence.start, sentence.end)])
                spans += [sentence.model_copy(update={"serves": (label,)})] * (
                    label not in network.header.labels
                )
        if taught:
            rest = network.read(text, subject_end, after)[0] if sentences(text[subject_end:]) else {}
            flags = {label: chance for label, chance in odds.items() if "=" in label}
            odds = rest | flags | taught
        return odds, spans

    def _flags_of_each(
        self, network: Network, odds: dict[str, float], spans: Sequence[Span], text: str, subject_end: int
    ) -> dict[str, float]:
        """ "Resend the napkins. Refund the jug": each request's sentences are read again, by themselves."""
        asked = [name for name in self.procedures if odds.get(name, 0) > 0.5]
        if len(asked) < 2 or not contested(odds, A_LEANING):
            return {}
        own: dict[str, str] = {}
        owners: list[str] = []
        for sentence in _sentences(text, subject_end):
            said = set(terms(sentence.text))
            things = [
                it for it in spans if it.role not in QUALIFIERS and said.intersection(terms(it.text)[-1:])
            ]
            owners = [name for name in asked if any(_serves(it, name, asked) for it in things)] or owners
            own |= {name: f"{own.get(name, '')} {sentence.text}" for name in owners}
        return {
            f"{name}:{label}": chance
            for name, words in own.items()
            for label, chance in network.read(*joined("", words))[0].items()
            if "=" in label
        }

    def _by_sentence(
        self, text: str, subject_end: int, before: Sequence[RequestData], router: Router
    ) -> tuple[dict[str, float], list[Span]]:
        """Each label has its strongest sentence. The subject counts only if the body asks for nothing."""
        asked = next((request for request in before if request.asked), None)
        waiting, echoes = (asked.procedure, self._echoes(asked)) if asked else (None, set())
        written = [it for sentence in _sentences(text, subject_end) for it in _clauses(sentence, router)]
        read = {it: _odds_of(it.text, waiting, echoes, router) for it in written}
        best = {it: max(odds, key=odds.__getitem__) for it, odds in read.items()}
        goes_on = waiting or (before[0].procedure if before else ASIDE)
        best = {it: goes_on if label == DETAIL else label for it, label in best.items()}
        body = [it for it in read if it.start >= subject_end]
        counted = body if any(best[it] != ASIDE for it in body) else list(read)
        odds: dict[str, float] = {}
        for sentence in counted:
            odds |= {label: max(chance, odds.get(label, 0)) for label, chance in read[sentence].items()}
        asking = {it: it.model_copy(update={"serves": (best[it],)}) for it in counted if best[it] != ASIDE}
        return odds, [asking.get(it, it) for it in read]

    def _echoes(self, asked: RequestData) -> set[str]:
        """The questions that an answer sounds like: "the March invoice" does not ask to see it."""
        slots = self.procedures[asked.procedure].slots
        kinds = {slot.type for name, slot in slots.items() if name in asked.missing and slot.is_choice}
        return {
            name
            for name, each in self.procedures.items()
            if not each.actions and any(slot.type in kinds for slot in each.slots.values())
        }

    def read(
        self, found: Classification, message: Message, before: Sequence[RequestData], listed: Lister
    ) -> Reading:
        """`before` are the conversation's open requests."""
        odds = self._within(found) if found.layer == "reviewer" else found.odds
        labels = _Labels.of(odds, self.procedures, before[0] if before else None)
        if labels.withdraws:
            return Reading(reader="local", withdraws=True, confidence=labels.confidence_in_withdrawal)
        continued = before if labels.continues else ()
        present = [*labels.chosen, *(request.procedure for request in continued)]

        def filled(name: str, chance: float, earlier: RequestData | None) -> list[RequestData]:
            own = [span for span in found.spans if name not in present or _serves(span, name, present)]
            others = [span for span in found.spans if span not in own]
            procedure, adding = self.procedures[name], earlier in continued and labels.adds
            filler = Filler(
                procedure,
                message.to(name),
                own,
                others,
                not any(self.procedures[other].slots for other in present if other != name),
                listed,
                self.matcher,
                self.id_pattern,
                earlier,
                adding,
            )
            return [
                it.model_copy(update={"confidence": min(chance, it.confidence)}) for it in filler.requests()
            ]

        requests = []
        for earlier in continued:  # an answer is for the requests that lacked something
            stands = not earlier.missing and any(request.missing for request in continued)
            chance = min(labels.going_on, earlier.confidence)
            requests += [earlier] if stands else filled(earlier.procedure, chance, earlier)
        subject = _subject_of(before[0], self.procedures) if before else None
        requests += [it for name in labels.chosen for it in filled(name, labels.odds[name], subject)]
        if labels.unknown > 0.5 or not requests:
            reason = _SOMETHING_ELSE if requests else _NOTHING
            return Reading(reader="local", requests=tuple(requests), leftover=reason)

        if continued and not before[0].asked and [it.slots for it in requests] == [it.slots for it in before]:
            return Reading(reader="local", requests=tuple(requests), leftover=_NO_CHANGE)

        rivals = [name for name in labels.ranked if name not in present]
        weighed, unweighed = rivals[:_MOST_ALTERNATIVES], rivals[_MOST_ALTERNATIVES:]
        alternatives = [it for name in weighed for it in filled(name, labels.odds[name], subject)]
        if not continued and labels.going_on:
            alternatives += filled(before[0].procedure, labels.going_on, before[0])
        return Reading(
            reader="local",
            requests=tuple(requests),
            alternatives=tuple(alternatives),
            confidence=1 - max(labels.unknown, labels.withdrawal, *(labels.odds[name] for name in unweighed)),
            continues=bool(continued),
        )

    def _within(self, found: Classification) -> dict[str, float]:
        """A reviewer has said what it is about, so only the choice within that is left."""
        allowed = [name for name, each in self.procedures.items() if found.category in (name, each.category)]
        sure = [name for name in allowed if found.odds.get(name, 0) > 0.5]
        return dict.fromkeys(sure or nlargest(1, allowed, key=lambda name: found.odds.get(name, 0)), 1.0)


@dataclass(frozen=True)
class _Labels:
    """What a ticket's labels say is wanted."""

    odds: Mapping[str, float]
    """Of each procedure, as a new request."""
    unknown: float
    withdrawal: float
    going_on: float
    """That it answers, corrects or adds to the open request."""
    adds: bool

    @classmethod
    def of(cls, odds: Mapping[str, float], known: Collection[str], earlier: RequestData | None) -> Self:
        new = {name: chance for name, chance in odds.items() if name in known and chance >= _WORTH_NOTING}
        detail, addition = (odds.get(label, 0) if earlier else 0 for label in (DETAIL, ADDITION))
        again = new.pop(earlier.procedure, 0) if earlier else 0
        # To ask for the same again answers our question if we put one, and otherwise asks for more of it.
        adds = addition + (0 if earlier and earlier.asked else again) > (detail + addition + again) / 2
        return cls(new, odds.get(UNKNOWN, 0), odds.get(RETRACTION, 0), detail + addition + again, adds)

    @property
    def ranked(self) -> list[str]:
        return sorted(self.odds, key=lambda name: -self.odds[name])

    @property
    def continues(self) -> bool:
        return self.going_on > min(0.5, max([self.unknown, *self.odds.values()]))

    @property
    def chosen(self) -> list[str]:
        """If nothing is likelier than not, the best guess is still worked out, for a reviewer."""
        sure = [name for name in self.ranked if self.odds[name] > 0.5]
        least = _WORTH_A_FORM if self.unknown > 0.5 else 0
        return sure if sure or self.continues else [it for it in self.ranked[:1] if self.odds[it] > least]

    @property
    def withdraws(self) -> bool:
        return self.withdrawal > 0.5 >= max(self.odds.values(), default=0)

    @property
    def confidence_in_withdrawal(self) -> float:
        return min(self.withdrawal, 1 - max(self.unknown, self.going_on, *self.odds.values()))


@lru_cache(maxsize=4)
def _is_among(wordings: frozenset[int], learned: frozenset[int]) -> bool:
    return wordings <= learned


def _clauses(sentence: Span, router: Router) -> list[Span]:
    """Its clauses if they ask for different things, and else itself."""
    joints = [0, *(joint.start() for joint in _JOINT.finditer(sentence.text)), len(sentence.text)]
    clauses = [
        Span(role="", text=sentence.text[start:end], start=sentence.start + start)
        for start, end in pairwise(joints)
    ]
    if len(clauses) == 1 or any(len(clause.text.split()) < _SHORTEST_CLAUSE for clause in clauses):
        return [sentence]
    odds = [router.classifier.predict(clause.text).odds for clause in clauses]
    labels = {label for each in odds for label, chance in each.items() if chance > 0.5}
    return clauses if len(labels - {ASIDE}) > 1 else [sentence]


def _odds_of(sentence: str, waiting: str | None, echoes: set[str], router: Router) -> dict[str, float]:
    """After our question, a few words are its answer unless they are plainly another request."""
    odds, words = router.classifier.predict(sentence).odds, len(sentence.split())
    if waiting is None:
        return odds
    answering = {waiting, ASIDE, DETAIL}
    if words <= _BARE_ANSWER:  # "the March one" means nothing to a classifier
        unlikely = {label for label, chance in odds.items() if chance <= 0.5 or words == 1}
        answering |= {UNKNOWN, *echoes, *unlikely} - {RETRACTION}
    others = {label: chance for label, chance in odds.items() if label not in answering}
    return others | {DETAIL: 1 - sum(others.values())}


def _sentences(text: str, subject_end: int) -> list[Span]:
    """Each with its place, found by its first and last words, since its spacing may have been tidied."""
    spans, place = [], 0
    plain = text.replace("’", "'")
    for sentence in (*sentences(text[:subject_end]), *sentences(text[subject_end:])):
        start = end = max(plain.find(sentence.split()[0], place), place)
        for word in sentence.split():
            end = max(plain.find(word, end), end) + len(word)
        spans.append(Span(role="", text=text[start:end], start=start))
        place = end
    return spans


def _whole_names(spans: Sequence[Span], text: str) -> list[Span]:
    """A name is not half kept and half meant: "clay mask" takes the surer of its two marks."""
    whole: list[Span] = []
    for span in spans:
        last = whole[-1] if whole and text[whole[-1].end : span.start] == " " else None
        roles = {last.role, span.role} if last else set()
        if last and KEEP in roles and not (roles - {KEEP}) & set(QUALIFIERS):
            surer = max(last, span, key=lambda it: it.confidence)
            whole[-1] = surer.model_copy(update={"start": last.start, "text": text[last.start : span.end]})
        else:
            whole.append(span)
    return whole


def _serves(span: Span, label: str, among: Sequence[str]) -> bool:
    if span.role == KEEP or len(set(among)) < 2:
        return True
    return next((each for each in span.serves if each in among), label) == label


def _words_for(label: str, spans: Sequence[Span]) -> str:
    return " … ".join(span.text for span in spans if span.serves[:1] == (label,))


def _subject_of(request: RequestData, procedures: Mapping[str, Procedure]) -> RequestData:
    """What a new request takes over from the one before: the records that it was about."""
    slots = procedures[request.procedure].slots
    chosen = {name: value for name, value in request.slots.items() if name in slots and slots[name].is_choice}
    return request.model_copy(update={"slots": chosen, "missing": request.missing if request.asked else {}})
