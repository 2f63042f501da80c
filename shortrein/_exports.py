"""The public names. Each is a promise to users, so add one only when a desk cannot do without it."""

from shortrein.core.action import Action, ActionData, Done, Executor, Monitor, Proposal, Refused, Setback
from shortrein.core.attempt import Classification, Part
from shortrein.core.errors import DeskError
from shortrein.core.evidence import (
    Draft,
    Evidence,
    Failed,
    Found,
    Nothing,
    Omitted,
    Record,
    Result,
    Statement,
    say,
)
from shortrein.core.outcome import Outcome, Subtask
from shortrein.core.reading import RequestData
from shortrein.core.status import Cause, Status
from shortrein.core.values import Frozen, Money
from shortrein.core.verdict import Answer, Ask, Close, Escalate, Ignore, Propose, Verdict, Withdraw
from shortrein.desk.definition import Assistance, Case, Desk
from shortrein.desk.kit import Kit
from shortrein.dialogue.exact import Address
from shortrein.dialogue.procedures import Ending, FromSlot, FromWords, Request, procedure, slot
from shortrein.dialogue.replies import Replies
from shortrein.files.records import has_headings, read_records
from shortrein.llm.context import stands_in
from shortrein.llm.jobs import Job
from shortrein.routing.router import Rule
from shortrein.sources.documents import Documents, Passage
from shortrein.sources.history import EarlierTicket, History
from shortrein.sources.http import Api
from shortrein.sources.oauth import ClientCredentials
from shortrein.sources.sql.schema import Schema
from shortrein.sources.sql.warehouse import Warehouse
from shortrein.sources.sql.writer import Changes, SqlAction, Writer
from shortrein.tools.tool import Contract, Scope, Source, Tool, tool
from shortrein.tools.toolbox import Toolbox
from shortrein.tools.worker import Findings, lookup, worker

__all__ = [
    "Action",
    "ActionData",
    "Address",
    "Answer",
    "Api",
    "Ask",
    "Assistance",
    "Case",
    "Cause",
    "Changes",
    "Classification",
    "ClientCredentials",
    "Close",
    "Contract",
    "Desk",
    "DeskError",
    "Documents",
    "Done",
    "Draft",
    "EarlierTicket",
    "Ending",
    "Escalate",
    "Evidence",
    "Executor",
    "Failed",
    "Findings",
    "Found",
    "FromSlot",
    "FromWords",
    "Frozen",
    "History",
    "Ignore",
    "Job",
    "Kit",
    "Money",
    "Monitor",
    "Nothing",
    "Omitted",
    "Outcome",
    "Part",
    "Passage",
    "Proposal",
    "Propose",
    "Record",
    "Refused",
    "Replies",
    "Request",
    "RequestData",
    "Result",
    "Rule",
    "Schema",
    "Scope",
    "Setback",
    "Source",
    "SqlAction",
    "Statement",
    "Status",
    "Subtask",
    "Tool",
    "Toolbox",
    "Verdict",
    "Warehouse",
    "Withdraw",
    "Writer",
    "has_headings",
    "lookup",
    "procedure",
    "read_records",
    "say",
    "slot",
    "stands_in",
    "tool",
    "worker",
]
