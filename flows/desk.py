"""The shop desk, assembled."""

from functools import partial

from catalog.get_account_graph import GetAccountGraph
from catalog.get_order import GetOrder
from catalog.query_warehouse import QueryWarehouse
from catalog.search_policies import SearchPolicies
from catalog.shop.database import Shop
from catalog.shop.executor import SqlExecutor
from catalog.shop.settings import ShopSettings
from contracts.categories import Intent
from flows.brief import Brief, restate
from flows.drafting import draft
from flows.planning import plan
from flows.rules import RULES
from flows.understanding import understand
from shortrein import Desk, Documents, Kit
from workers.account_lookup import account_lookup
from workers.order_lookup import order_lookup
from workers.payment_lookup import payment_lookup
from workers.policy_lookup import policy_lookup
from workers.research import research
from workers.stock_lookup import stock_lookup


def build(kit: Kit) -> Desk[Brief]:
    settings = kit.section("shop", ShopSettings)
    shop = Shop(kit.url(settings.database_url, "shop.database_url"), kit.path(settings.tables))
    policies = Documents(kit.path(settings.policies), kit.encoder)
    return Desk(
        name="shop",
        intents={intent: intent.category for intent in Intent},
        rules=RULES,
        tools=[SearchPolicies(policies), QueryWarehouse(shop), GetAccountGraph(shop), GetOrder(shop)],
        workers=[order_lookup, payment_lookup, stock_lookup, policy_lookup, account_lookup, research],
        identify=shop.identify,
        understand=understand,
        plan=plan,
        draft=partial(draft, settings.terms),
        restate=restate,
        executor=SqlExecutor(shop, settings.terms),
        terms=settings.terms.model_dump(mode="json"),
    )
