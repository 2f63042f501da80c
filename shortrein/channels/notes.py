"""The private notes that we leave for the people in a helpdesk."""

from shortrein.core.outcome import Outcome, Status
from shortrein.store.parcels import Parcel

_LONGEST_QUOTE = 400
_MOST_CITATIONS = 20


def hand_over_note(parcel: Parcel, link: str | None) -> str:
    outcome = parcel.outcome
    need = (
        "An action waits for approval" if outcome.status is Status.NEEDS_APPROVAL else "This needs a person"
    )
    parts = [f"{'Urgent. ' if parcel.urgent else ''}{need}: {outcome.reason}"]
    if doubt := parcel.route_back.get("unverified"):
        parts.append(f"No account was looked at: {doubt}.")
    return "\n\n".join([*parts, *_evidence(outcome), f"{review_line(parcel)} {link or parcel.review_id}"])


def review_line(parcel: Parcel) -> str:
    return f"Review of {parcel.outcome.id}:"


def withheld_note(parcel: Parcel, reason: str) -> str:
    outcome = parcel.outcome
    parts = [f"{reason} This reply was not sent:", outcome.reply or ""]
    return "\n\n".join([*parts, *_evidence(outcome), f"Ticket: {outcome.id}"])


def _evidence(outcome: Outcome) -> list[str]:
    cited = dict.fromkeys(
        f"- {citation.source}: {' '.join(citation.quote.split())[:_LONGEST_QUOTE]}"
        for citation in outcome.citations[:_MOST_CITATIONS]
    )
    return ["\n".join(["Evidence:", *cited])] if cited else []
