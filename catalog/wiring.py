"""The catalogue, wired from `[shop]` in desk.toml."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any

from catalog.get_account_graph import GetAccountGraph
from catalog.get_order import GetOrder
from catalog.query_warehouse import QueryWarehouse
from catalog.search_policies import SearchPolicies
from catalog.shop.executor import SqlExecutor
from catalog.shop.settings import ShopSettings
from contracts.terms import Terms
from shortrein import Executor, Kit, Result, Tool, Writer


@dataclass(frozen=True)
class Catalog:
    tools: tuple[Tool[Any, Any], ...]
    identify: Callable[[str], Result[str]]
    executor: Executor
    terms: Terms


def open_catalog(kit: Kit) -> Catalog:
    settings = kit.section("shop", ShopSettings)
    terms = settings.terms
    shop = kit.warehouse("shop", settings)
    policies = kit.documents(settings.policies, internal=settings.internal_policies)
    tools = (
        SearchPolicies(policies, terms),
        QueryWarehouse(shop),
        GetAccountGraph(shop, kit.history),
        GetOrder(shop),
    )
    return Catalog(tools, partial(shop.identify, "customers.email"), SqlExecutor(Writer(shop), terms), terms)
