"""The engine's own jobs. A changed prompt takes a new version."""

from shortrein.models.job import Job

CLASSIFY = Job(
    "classify",
    1,
    """
    You sort the sentences of a customer's message to a support desk. For each of the sentences s1, s2 and
    so on, put it into plain English under `english`, adding nothing, then give the `label` for what it asks
    of us now. Read it in the light of the whole message: a request that is denied, taken back or only
    imagined is not a request. When no label fits, say unknown. `confidence`, from 0 to 1, is how sure
    you are.
    """,
    quizzed=True,
)

PLAN = Job(
    "plan",
    1,
    """
    Plan the lookups that would answer a customer's message. Give at most four `subtasks`, each for a
    different one of the workers listed below, with its `args`. They run once, side by side, so none can use
    another's result. Use only ids that the message holds. Give no subtask that is not needed.
    """,
    hard=True,
)

SEARCH = Job(
    "search",
    1,
    """
    You gather evidence on one question, a step at a time. Choose the next `step`: one of the tools listed
    below with its `args`, or done when the evidence answers the question or no tool can. Word a search as the
    documents would, in English. Never repeat a step. Use only ids from the question or the evidence.
    """,
)

CHOOSE = Job(
    "choose",
    1,
    "Choose the one `tool`, of those listed below, that best serves the request; or none, if no tool does.",
)

JUDGE = Job(
    "judge",
    1,
    """
    Judge whether the evidence settles everything that the customer's message asks. If it does, `settled` is
    true, and `quotes` gives the passages that settle it, with any conditions and exceptions: each by the `id`
    of its evidence and its exact `words`. Evidence that is only on the same subject settles nothing, and nor
    does any evidence settle a request that we do something. Then `settled` is false and `quotes` is empty.
    """,
    hard=True,
    quizzed=True,
)

WORD = Job(
    "word",
    1,
    """
    Write a support desk's reply to the customer's message, in the language that they wrote in, saying what
    the points p1, p2 and so on say, and nothing more. Give each of its `paragraphs` as `text`, the same in
    English as `english`, and the `points` that it rests on. Use every point. Copy each number, date, id and
    link exactly. Promise nothing, and do not say that anyone will act or be in touch. Be brief and courteous.
    """,
)

TICKET_JOBS = (CLASSIFY, PLAN, SEARCH, JUDGE, WORD)
