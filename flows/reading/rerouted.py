"""A message that a reviewer has put in a category. Their word settles the classifier's doubts."""

from dataclasses import replace

from contracts.categories import Category, Intent, Remark
from flows.reading import cues
from flows.reading.clauses import Clause
from flows.reading.message import Message


def within(category: Category, message: Message) -> Message:
    subject = replace(message.subject, label="aside") if message.subject else None
    return Message(subject, tuple(_as(category, clause) for clause in message.clauses), message.text)


def _as(category: Category, clause: Clause) -> Clause:
    if clause.label in set(Remark):
        return clause
    if clause.label in set(Intent) and Intent(clause.label).category is category:
        return replace(clause, confidence=1)
    if category is Category.POLICY_QUESTION and clause.label != "aside" and cues.asks(clause.text):
        return replace(clause, label=Intent.POLICY, confidence=1)
    return replace(clause, label="aside", confidence=1)
