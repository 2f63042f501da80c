"""Writes docs/reference.md from the docstrings: python -m tests.reference"""

import inspect
import json
import re
from dataclasses import is_dataclass
from functools import cache
from pathlib import Path
from typing import get_args, get_origin

import griffe
from pydantic import BaseModel, SecretStr
from pydantic_core import to_jsonable_python

import shortrein
from shortrein import client, tasks, testing
from tests.surface import SECTIONS

ROOT = Path(__file__).parents[1]
PAGE = ROOT / "docs/reference.md"

OPENING = """\
# Reference

`make reference` writes this page from the docstrings. [Procedures](procedures.md) shows the names in use.
Import them from `shortrein`, unless the heading names another module.
"""
GROUPS = {
    "Procedures": "Request slot procedure Findings Replies Ending Ask Escalate Close Address",
    "Actions": "Proposal Money Action SqlAction FromSlot Changes Refused Done Executor ActionData Writer "
    "Monitor Setback",
    "Records and tools": """Record Omitted tool Scope FromWords Result Found Nothing Failed lookup worker
        Toolbox Tool Contract""",
    "Replies and evidence": "Statement say Draft Evidence",
    "The desk": "Kit Rule Frozen DeskError Outcome Status Cause RequestData",
    "Sources": """Warehouse Schema Api ClientCredentials Documents Passage History EarlierTicket read_records
        has_headings""",
    "A desk without procedures": """Desk Case Classification Part Subtask Verdict Answer Propose Withdraw
        Ignore Assistance Job stands_in""",
}
FOR_THE_ENGINE = """
    Proposal.translation Proposal.procedure Proposal.fingerprint Proposal.honours Draft.adding Replies.letter
    Found.kind Nothing.kind Failed.kind Rule.to_a_person Tool.entry Tool.is_heavy Toolbox.gap
    Toolbox.search_again Desk.dialogue Desk.meanings Desk.jobs Api.health Address.lacks_its_state
    Classification.spans RequestData.spans RequestData.confidence Submission.fingerprint ScriptedModel.cascade
"""
NOT_BUILT_BY_USERS = {"Kit", "Findings", "Record", "Frozen", "Action", "SqlAction"}
LISTED_ELSEWHERE = {"Schema", "Cause", "Status"}


def page():
    groups = {title: names.split() for title, names in GROUPS.items()}
    groups["Other names"] = sorted(set(shortrein.__all__).difference(*groups.values()))
    parts = [OPENING]
    for title, names in groups.items():
        parts += [f"## {title}\n", *(entry(shortrein._exports, name) for name in names)] if names else []
    for module in (tasks, testing, client):
        names = [name for name in module.__all__ if name not in shortrein.__all__]
        parts += [f"## {module.__name__}\n", *(entry(module, name) for name in names)]
    return "\n".join([*parts, settings()])


@cache
def package(name):
    return griffe.load(name, search_paths=[ROOT])


def source_of(path):
    top, _, rest = path.partition(".")
    found = package(top)[rest]
    return found.final_target if found.is_alias else found


def entry(module, name):
    value, source = getattr(module, name), source_of(f"{module.__name__}.{name}")
    head, members = "", []
    if source.is_attribute:
        head = f"`{name} = {source.value}`"
    elif source.is_function or is_built(value):
        head = f"`{call(name, value)}`"
    if source.is_class and name not in LISTED_ELSEWHERE:
        members = [
            item(signature(it, value), it)
            for it in source.members.values()
            if not (it.is_alias or it.name.startswith("_") or is_hidden(name, it.name)) and it.docstring
        ]
    return "\n\n".join(filter(None, [f"### {name}", head, prose(source), "\n".join(members)])) + "\n"


def is_built(kind):
    has_fields = is_dataclass(kind) or issubclass(kind, BaseModel)
    is_made = has_fields or kind.__name__ in ("Client", "ScriptedModel", "Writer")
    return is_made and kind.__name__ not in NOT_BUILT_BY_USERS | LISTED_ELSEWHERE


def is_hidden(owner, name):
    return f"{owner}.{name}" in FOR_THE_ENGINE.split()


def call(name, value):
    def plain(parameter):
        default = parameter.default
        is_literal = default is parameter.empty or isinstance(
            default, str | int | float | tuple | dict | None
        )
        return parameter.replace(annotation=parameter.empty, default=default if is_literal else ...)

    shown = [
        plain(it)
        for it in inspect.signature(value).parameters.values()
        if it.name != "self" and not it.name.startswith("_") and not is_hidden(name, it.name)
    ]
    return name + str(inspect.Signature(shown)).replace("=Ellipsis", "=...")


def signature(member, owner):
    if member.is_attribute:
        kind = re.sub(r"^(?:Annotated|ClassVar)\[(\w+).*", r"\1", str(member.annotation or ""))
        return f"{member.name}: {kind}" if kind else member.name
    returns = f" -> {member.returns}" * (str(member.returns) != "None")
    return "async " * ("async" in member.labels) + call(member.name, getattr(owner, member.name)) + returns


def item(head, source):
    text = prose(source).replace("\n\n", "\n").replace("\n-", "\n  -")
    return f"- `{head}`: " + re.sub(r"\n(?! )", " ", text)


def prose(source):
    """A docstring's paragraphs, a line each. Its `name: meaning` lines become a list."""
    text = re.sub(r"(?m)^([a-z_]+): ", r"- `\1`: ", source.docstring.value if source.docstring else "")
    return re.sub(r"(?<!\n)\n(?!- |\n) *", " ", text)


def settings():
    parts = [
        "## Settings\n\nThe sections of [`desk.toml`](settings.md), with their defaults. "
        "You choose each NAME. Tables of your own are mapped as `[shop]` maps its own.\n"
    ]
    seen = {}
    for section, model in SECTIONS.items():
        parts += table(re.sub(r"\*", "NAME", section), model, seen)
    return "\n".join(parts)


def table(section, model, seen):
    if model in seen:
        return [f"**[{section}]** is like `[{seen[model]}]`.\n"]
    seen[model] = section
    bare, explained, below = [], [], []
    for name, field in model.model_fields.items():
        if inner := next(nested(field.annotation, f"{section}.{name}"), None):
            below += table(*inner, seen)
            continue
        owner = next(base for base in model.__mro__ if name in inspect.get_annotations(base))
        source = source_of(f"{owner.__module__}.{owner.__qualname__}.{name}")
        default = None if field.is_required() else field.get_default(call_default_factory=True)
        head = field.alias or name
        head += f"={json.dumps(to_jsonable_python(default))}" * (default is not None)
        head += " (secret)" * (SecretStr in get_args(field.annotation)) + " (required)" * field.is_required()
        explained.append(item(head, source)) if source.docstring else bare.append(f"`{head}`")
    title = f"**[{section.replace('API', 'NAME')}]**" + ", an HTTP API:" * (section == "API")
    text = "\n\n".join(filter(None, [f"{title} {', '.join(bare)}".strip(), "\n".join(explained)]))
    return [f"{text}\n", *below]


def nested(kind, section):
    if isinstance(kind, type) and issubclass(kind, BaseModel):
        yield section, kind
    for part in get_args(kind):
        yield from nested(part, section + ".NAME" * (get_origin(kind) is dict))


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
