"""After the desk's verdict, a model may plan for an open question, judge the evidence and word the reply."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Annotated, Any

from pydantic import Field

from shortrein.core.evidence import Draft, Evidence, Statement, say
from shortrein.core.outcome import MAX_SUBTASKS, Plan
from shortrein.core.status import Cause
from shortrein.core.values import Frozen
from shortrein.core.verdict import Answer, Ask, Close, Escalate, Propose, Verdict, Withdraw
from shortrein.dialogue.dialogue import OnlyUnanswered
from shortrein.llm.client import listed
from shortrein.llm.context import invented_numbers, numbered, stands_whole_in
from shortrein.llm.jobs import JUDGE, PLAN, READING_JOBS, SEARCH, WORD, any_of, one_of, shape
from shortrein.pipeline.context import RunContext, opens
from shortrein.pipeline.steps import gather, verify
from shortrein.pipeline.verifier import facts, in_iso_dates, loses_negation, overreach, validation_error
from shortrein.routing.sentences import looks_foreign
from shortrein.sources.documents.passages import in_context

# The plan job: a model picks workers for a question that the desk's own switch has no plan for.


async def plan_with_model(work: RunContext) -> Plan | None:
    """An invalid plan is rejected whole, never trimmed."""
    workers = work.desk.workers
    if not workers:
        return None
    subtask = any_of(shape(each.name, worker=one_of([each.name]), args=each.args) for each in workers)
    subtasks: Any = list.__class_getitem__(subtask)
    output = shape("Plan", subtasks=Annotated[subtasks, Field(max_length=MAX_SUBTASKS)])
    options = listed((each.name, each.description) for each in workers)
    gate = partial(_plan_error, work.message)
    answer = await work.client.ask(PLAN, output, {"message": work.message}, gate, options=options)
    if answer is None:
        return None
    plan = Plan.model_validate(answer.model_dump(mode="json"))
    work.attempt.plan = plan.subtasks
    return plan


def _plan_error(message: str, answer: Any) -> str | None:
    if len({subtask.worker for subtask in answer.subtasks}) < len(answer.subtasks):
        return "a worker appears twice in the plan"
    arguments = [subtask.args.model_dump(mode="json") for subtask in answer.subtasks]
    if invented := invented_numbers(arguments, message):
        return f"{invented[0]} is not in the message"
    return None


# The judge job: does the evidence settle the customer's question, and in which words?


FEWEST_WORDS = 4


class Quote(Frozen):
    id: str
    words: str


class Judgment(Frozen):
    settled: bool
    quotes: tuple[Quote, ...]


async def judge(work: RunContext, answered: Draft | None) -> Answer | None:
    """`answered` is what code has to say about the rest of the message."""
    evidence = latest_sources_first(work.attempt.evidence)
    by_id = numbered(evidence)
    gate = partial(_judgment_error, work, by_id)
    data = {"message": work.message, **({"answered": answered.text} if answered else {})}
    judgment = await work.client.ask(JUDGE, Judgment, data, gate, evidence=evidence)
    if not (judgment and judgment.settled):
        return None
    quoted = _answer(judgment, by_id).draft
    if answered:
        return Answer(answered.model_copy(update={"statements": (*answered.statements, *quoted.statements)}))
    return Answer(work.desk.dialogue.replies.letter(quoted, None) if work.desk.dialogue else quoted)


def latest_sources_first(evidence: Sequence[Evidence]) -> list[Evidence]:
    """The latest lookups were made for this very question. A source's own order says what supersedes what."""
    last_seen = {item.source: at for at, item in enumerate(evidence)}
    return sorted(evidence, key=lambda item: -last_seen[item.source])


def _judgment_error(work: RunContext, by_id: Mapping[str, Evidence], judgment: Judgment) -> str | None:
    if not judgment.settled:
        return None
    for quote in judgment.quotes:
        if quote.id not in by_id:
            return "it cites evidence that does not exist"
        if len(quote.words.split()) < FEWEST_WORDS:
            return f"its quotation of {quote.id} is too short to mean anything"
        if not stands_whole_in(quote.words, by_id[quote.id].text):
            return f"its quotation is not in the text of {quote.id}, in whole words"
    if not judgment.quotes:
        return "it cites nothing"
    return validation_error(_answer(judgment, by_id), work.attempt.evidence, work.loaded.replies.max_chars)


def _answer(judgment: Judgment, by_id: Mapping[str, Evidence]) -> Answer:
    return Answer(Draft.of(*(_quotation(quote.words, by_id[quote.id]) for quote in judgment.quotes)))


def _quotation(words: str, evidence: Evidence) -> Statement:
    """The model points, and code sets the bounds: a part of a sentence can say its opposite."""
    whole = in_context(words, evidence.text)
    return say(f"“{whole}”", evidence.cite(whole))


# The word job: a model says a verified draft again, in the customer's language. Code keeps the citations.


class Paragraph(Frozen):
    text: str
    english: str
    points: tuple[str, ...]


class Reply(Frozen):
    paragraphs: tuple[Paragraph, ...]


async def word(work: RunContext, verdict: Answer | Ask | Propose) -> Answer | Ask | Propose:
    """If no tier's wording passes, for any part, the whole stands as it was."""
    if not isinstance(verdict, Propose):
        return replace(verdict, draft=await _worded(work, verdict.draft) or verdict.draft)
    drafts = [*(it.confirmation for it in verdict.proposals), *filter(None, [verdict.draft])]
    worded = []
    for draft in drafts:
        if (again := await _worded(work, draft)) is None:
            return verdict
        worded.append(again)
    proposals = [it.model_copy(update={"translation": worded[n]}) for n, it in enumerate(verdict.proposals)]
    return replace(verdict, proposals=tuple(proposals), draft=worded[-1] if verdict.draft else None)


async def _worded(work: RunContext, draft: Draft) -> Draft | None:
    statements = map(in_iso_dates, draft.statements) if _is_foreign(work) else draft.statements
    points = {f"p{number}": statement for number, statement in enumerate(statements, 1)}
    data = {"message": work.message, **{name: point.text for name, point in points.items()}}
    if language := work.attempt.reading and work.attempt.reading.language:
        data["language"] = language
    reply = await work.client.ask(WORD, Reply, data, partial(_wording_error, work, points))
    return _draft(reply, points).model_copy(update={"signature": draft.signature}) if reply else None


def _wording_error(work: RunContext, points: Mapping[str, Statement], reply: Reply) -> str | None:
    if {name for paragraph in reply.paragraphs for name in paragraph.points} != set(points):
        return f"it must cite each of {', '.join(points)}, and nothing else"
    for paragraph in reply.paragraphs:
        if not paragraph.points:
            return "a paragraph cites nothing"
        support = " ".join(points[name].text for name in paragraph.points)
        if problem := overreach(paragraph.text, support) or overreach(paragraph.english, support):
            return problem
    for name, point in points.items():
        if any(loses_negation(text, point.text) for text in _in_english(reply, name)):
            return f"it drops a negation in {name}"
    draft = _draft(reply, points)
    if lost := facts(Draft.of(*points.values()).text) - facts(draft.text):
        return f"it leaves out {', '.join(sorted(lost))}"
    return validation_error(Ask(draft), work.attempt.evidence, work.loaded.replies.max_chars)


def _in_english(reply: Reply, point: str) -> list[str]:
    """What the reply says of a point: its English version, and its own words if they are mostly the same."""
    about = [paragraph for paragraph in reply.paragraphs if point in paragraph.points]
    english, text = " ".join(one.english for one in about), " ".join(one.text for one in about)
    words = set(text.lower().split())
    is_english = len(words.intersection(english.lower().split())) > len(words) / 2
    return [english, text] if is_english else [english]


def _draft(reply: Reply, points: Mapping[str, Statement]) -> Draft:
    def statement(paragraph: Paragraph) -> Statement:
        cited = [points[name] for name in paragraph.points if name in points]
        return Statement(
            text=paragraph.text,
            citations=tuple(dict.fromkeys(citation for point in cited for citation in point.citations)),
            computed=tuple(figure for point in cited for figure in point.computed),
        )

    return Draft.of(*map(statement, reply.paragraphs))


# After the local way has reached its verdict: a model may answer an open question, and word the reply.


async def assist(work: RunContext, local: Verdict) -> Verdict:
    verdict = await _research(work, local) if isinstance(local, Escalate) and _is_open(work, local) else local
    if verdict is not local:
        verdict = await work.step(verify, verdict)
    if isinstance(verdict, Answer | Ask | Propose) and _wants_wording(work, verdict):
        worded = await work.step(word, verdict)
        verdict = verdict if isinstance(await work.step(verify, worded), Escalate) else worded
    return _release(work, verdict)


def _is_open(work: RunContext, local: Escalate) -> bool:
    if work.desk.dialogue:
        return isinstance(local, OnlyUnanswered)
    assistance = work.desk.assistance
    return assistance is not None and local.cause in assistance.open_questions.get(work.category, ())


async def _research(work: RunContext, local: Escalate) -> Verdict:
    """A ticket has one plan. If the desk's own has run, the judge gets what that found."""
    if not work.attempt.plan and (plan := await work.step(plan_with_model)):
        findings = await work.step(gather, plan)
        if isinstance(findings, Escalate):
            return replace(local, reason=f"{local.reason} {findings.reason}")
    if not opens(work, lambda: any(not item.internal for item in work.attempt.evidence)):
        return local
    return await work.step(judge, local.draft if isinstance(local, OnlyUnanswered) else None) or local


def _wants_wording(work: RunContext, verdict: Verdict) -> bool:
    when = work.loaded.replies.reword
    return (when == "always" and not isinstance(verdict, Propose)) or (when != "never" and _is_foreign(work))


def _is_foreign(work: RunContext) -> bool:
    language = work.attempt.reading and work.attempt.reading.language
    return language != "en" if language else looks_foreign(work.text)


def _release(work: RunContext, verdict: Verdict) -> Verdict:
    """What would end the ticket with no person waits for one, unless the model behind it has qualified."""
    if not isinstance(verdict, Answer | Ask | Close | Withdraw):
        return verdict
    draft = verdict.draft if isinstance(verdict, Answer | Ask) else None
    cause = Cause.HELD_QUESTION if isinstance(verdict, Ask) else Cause.GENERATED
    if _rests_on_an_unproven_reading(work):
        reason = "This rests on the reading of a model that has not qualified."
        if isinstance(verdict, Close | Withdraw):
            reason += f" {verdict.reason if isinstance(verdict, Close) else 'It may withdraw a request.'}"
        return Escalate(cause, reason, draft)
    in_own_words = not _is_foreign(work) and any(
        call.job == WORD.name and call.result in ("passed", "unchecked") for call in work.attempt.model_calls
    )
    is_proven = work.client.is_trusted(PLAN.name, SEARCH.name, JUDGE.name, WORD.name) and not in_own_words
    if draft and not is_proven and work.category not in work.loaded.replies.unreviewed:
        return Escalate(cause, "A model drafted this reply. Read it before it is sent.", draft)
    return verdict


def _rests_on_an_unproven_reading(work: RunContext) -> bool:
    """A follow-up builds on the readings before it, whoever reads it."""
    found = work.attempt.classification
    if any(turn.reading and turn.reading.reader == "model" for turn in work.ticket.history):
        return not work.client.has_qualified
    return found is not None and found.layer == "model" and not work.client.is_trusted(*READING_JOBS)
