"""What a reviewer may edit in a proposal. Whatever they pick is worked out again from the start."""

from contracts import actions
from contracts.actions import ShopAction
from flows.actions.facts import Facts


def choices(action: ShopAction, facts: Facts) -> dict[str, dict[str, str]]:
    money = facts.terms.money
    lines = {item.item_id: f"{item}, {money(item.price)}" for item in facts.order.items}
    methods = {method_id: str(method) for method_id, method in facts.methods.items()}
    match action:
        case actions.ReturnItems():
            allowed = [key for key in methods if key in facts.paid() or facts.methods[key].is_gift_card]
            return {"item_ids": lines, "payment_method_id": {key: methods[key] for key in allowed}}
        case actions.Swap():
            swapped = {key: line for key, line in lines.items() if key in action.item_ids}
            products = {item.product_id for item in facts.order.items if item.item_id in swapped}
            offered = [v for v in facts.variants.values() if v.available and v.product_id in products]
            versions = {version.item_id: f"{version}, {money(version.price)}" for version in offered}
            return {"item_ids": swapped, "new_item_ids": versions, "payment_method_id": methods}
        case actions.ChangeAddress():
            return {"address": {}}
        case actions.ChangePayment():
            return {
                "payment_method_id": {key: name for key, name in methods.items() if key not in facts.paid()}
            }
    return {}
