"""Carries out approved actions on the shop's database, through its mapping."""

from dataclasses import dataclass
from decimal import Decimal
from typing import assert_never

from catalog.shop.reading import payments_in
from contracts import actions
from contracts.actions import REQUIRED_STATUS, SHOP_ACTION, ShopAction
from contracts.orders import Ledger
from contracts.terms import Terms
from shortrein import ActionData, Changes, Done, Evidence, Failed, Refused, Result, Writer


class RefusalError(Exception):
    """The action no longer fits the order. Nothing of it is kept."""


@dataclass(frozen=True)
class SqlExecutor:
    writer: Writer
    terms: Terms
    idempotent: bool = True

    def execute(self, action: ActionData, customer: str, key: str) -> Done | Refused | Failed:
        wanted = SHOP_ACTION.validate_python(action)

        def change(changes: Changes) -> str | Refused:
            try:
                return _Order(changes, wanted.order_id, self.terms).carry_out(wanted)
            except RefusalError as refusal:
                return Refused(str(refusal))

        return self.writer.once(customer, key, change)

    def read_back(self, action: ActionData, customer: str, key: str) -> Result[Evidence]:
        return self.writer.receipt(key)


@dataclass(frozen=True)
class _Order:
    changes: Changes
    order_id: str
    terms: Terms

    def carry_out(self, action: ShopAction) -> str:
        if (status := self._status()) != REQUIRED_STATUS[action.kind]:
            raise RefusalError(f"Order {self.order_id} is {status}.")
        self._apply(action)
        return f"{action.kind} done. Order {self.order_id} is {self._status()}."

    def _apply(self, action: ShopAction) -> None:
        match action:
            case actions.CancelOrder():
                self._refund_everything(action.amount)
                self._set(status="cancelled")
            case actions.ReturnItems():
                self._book(action.payment_method_id, -(action.amount or Decimal(0)))
                self._set(status="return requested")
            case actions.ExchangeItems():
                self._book(action.payment_method_id, action.difference or Decimal(0))
                self._set(status="exchange requested")
            case actions.ChangeItems():
                self._replace_items(action)
                self._book(action.payment_method_id, action.difference or Decimal(0))
                self._set(status="pending (items modified)")
            case actions.ChangeAddress():
                self._set(**action.address.model_dump())
            case actions.ChangePayment():
                self._book(action.payment_method_id, self._refund_everything(action.amount))
            case _:
                assert_never(action)

    @property
    def _this(self) -> dict[str, list[str]]:
        return {"order_id": [self.order_id]}

    def _status(self) -> str:
        rows = self.changes.rows("orders", self._this)
        return str(rows[0]["status"]) if rows else "not this customer’s"

    def _set(self, **values: str) -> None:
        self.changes.update("orders", self._this, values)

    def _refund_everything(self, approved: Decimal | None) -> Decimal:
        paid = Ledger(entries=payments_in(self.changes.rows("payments", self._this))).net()
        if approved is None or sum(paid.values()) != approved:
            raise RefusalError(f"The ledger of {self.order_id} no longer adds up to {approved}.")
        for method, amount in paid.items():
            self._book(method, -amount)
        return approved

    def _book(self, method: str | None, amount: Decimal) -> None:
        """A payment; or, if negative, a refund."""
        if not amount:
            return
        which = {"payment_method_id": [method or ""]}
        if not (held := self.changes.rows("payment_methods", which)):
            raise RefusalError(f"{method} is not one of the customer's payment methods.")
        if held[0]["kind"] == "gift_card":
            if (left := (held[0]["balance"] or 0) - amount) < 0:
                raise RefusalError(f"The gift card does not cover {amount}.")
            self.changes.update("payment_methods", which, {"balance": left})
        entry = {
            "order_id": self.order_id,
            "kind": "payment" if amount > 0 else "refund",
            "amount": abs(amount),
            "payment_method_id": method,
            "paid_on": self.terms.today() if self.changes.has_column("payments", "paid_on") else None,
        }
        self.changes.insert("payments", entry)

    def _replace_items(self, action: actions.ChangeItems) -> None:
        listed = self.changes.rows("items", {"item_id": action.new_item_ids})
        prices = {item["item_id"]: item["price"] for item in listed}
        pairs = zip(action.item_ids, action.new_item_ids, strict=True)
        # An item that is both given up and asked for goes first, so that the new unit is not taken for it.
        for old, new in sorted(pairs, key=lambda pair: pair[0] not in prices):
            line = self._this | {"item_id": [old]}
            if new not in prices or not (held := self.changes.rows("order_items", line)):
                raise RefusalError(f"Order {self.order_id} does not hold item {old}, or {new} is not listed.")
            unit = {"item_id": new, "price": prices[new]}
            if (quantity := held[0]["quantity"]) in (None, 1):
                self.changes.update("order_items", line, unit)
            else:
                self.changes.update("order_items", line, {"quantity": quantity - 1})
                self.changes.insert("order_items", {"order_id": self.order_id, "quantity": 1, **unit})
