"""The shop desk, assembled."""

from functools import partial

from catalog.wiring import open_catalog
from contracts.categories import Intent
from flows.assisted.assistance import ASSISTANCE
from flows.assisted.extraction import with_extraction
from flows.brief import Brief, restate
from flows.drafting import draft
from flows.planning import plan
from flows.rules import RULES
from flows.understanding import understand
from shortrein import Desk, Kit
from workers.account_lookup import account_lookup
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup
from workers.policy_lookup import policy_lookup
from workers.research import research
from workers.stock_lookup import stock_lookup


def build(kit: Kit) -> Desk[Brief]:
    catalog = open_catalog(kit)
    return Desk(
        name="shop",
        intents={intent: intent.category for intent in Intent},
        rules=RULES,
        tools=catalog.tools,
        workers=[order_lookup, payment_lookup, stock_lookup, policy_lookup, account_lookup, research],
        identify=catalog.identify,
        understand=with_extraction(understand),
        assistance=ASSISTANCE,
        plan=plan,
        draft=partial(draft, catalog.terms),
        restate=restate,
        executor=catalog.executor,
        terms=catalog.terms.model_dump(mode="json"),
    )
