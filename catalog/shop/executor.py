"""Carries out approved actions on the shop's database, each with its receipt in one transaction."""

from dataclasses import dataclass
from decimal import Decimal
from typing import assert_never

from sqlalchemy import Connection, insert, select, update

from catalog.shop.database import Shop
from catalog.shop.reading import orders_of, payments_of, variants_of
from catalog.shop.tables import order_items, orders, payment_methods, payments, receipts
from contracts import actions
from contracts.actions import REQUIRED_STATUS, SHOP_ACTION, ShopAction
from contracts.orders import Ledger
from contracts.terms import Terms
from shortrein import ActionData, Done, Evidence, Found, Nothing, Refused, Result


class RefusalError(Exception):
    """Rolls the transaction back."""


@dataclass(frozen=True)
class SqlExecutor:
    shop: Shop
    terms: Terms
    idempotent: bool = True

    def execute(self, action: ActionData, customer: str, key: str) -> Done | Refused:
        wanted = SHOP_ACTION.validate_python(action)
        try:
            with self.shop.writing() as connection:
                theirs = (orders.c.order_id == wanted.order_id, orders.c.customer_id == customer)
                status = connection.scalar(select(orders.c.status).where(*theirs).with_for_update())
                if connection.scalar(select(receipts.c.key).where(receipts.c.key == key)):
                    return Done()
                if status is None or status.lower() != REQUIRED_STATUS[wanted.kind]:
                    return Refused(f"Order {wanted.order_id} is {status or 'not this customer’s'}.")
                _Change(connection, customer, wanted.order_id, self.terms).apply(wanted)
                connection.execute(
                    insert(receipts), {"key": key, "order_id": wanted.order_id, "text": wanted.kind}
                )
        except RefusalError as refusal:
            return Refused(str(refusal))
        return Done()

    def read_back(self, action: ActionData, customer: str, key: str) -> Result[Evidence]:
        with self.shop.reading() as connection:
            receipt = connection.execute(select(receipts).where(receipts.c.key == key)).first()
            if receipt is None:
                return Nothing("The shop has no receipt for it.")
            (order,) = orders_of(connection, customer, receipt.order_id)
        return Found(
            Evidence(source=f"receipt {key}", text=f"{receipt.text} done. {order.status_evidence().text}")
        )


@dataclass(frozen=True)
class _Change:
    connection: Connection
    customer: str
    order_id: str
    terms: Terms

    def apply(self, action: ShopAction) -> None:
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

    def _set(self, **values: str) -> None:
        self.connection.execute(update(orders).where(orders.c.order_id == self.order_id).values(values))

    def _refund_everything(self, approved: Decimal | None) -> Decimal:
        paid = Ledger(entries=tuple(payments_of(self.connection, self.customer, self.order_id))).net()
        if approved is None or sum(paid.values()) != approved:
            raise RefusalError(f"The ledger of {self.order_id} no longer adds up to {approved}.")
        for method, amount in paid.items():
            self._book(method, -amount)
        return approved

    def _book(self, method: str | None, amount: Decimal) -> None:
        """A payment; or, if negative, a refund."""
        if not amount:
            return
        theirs = (
            payment_methods.c.payment_method_id == method,
            payment_methods.c.customer_id == self.customer,
        )
        held = self.connection.execute(select(payment_methods).where(*theirs).with_for_update()).first()
        if held is None:
            raise RefusalError(f"{method} is not one of the customer's payment methods.")
        if held.kind == "gift_card":
            if (left := Decimal(held.balance or 0) - amount) < 0:
                raise RefusalError(f"The gift card does not cover {amount}.")
            self.connection.execute(update(payment_methods).where(*theirs).values(balance=str(left)))
        entry = {
            "kind": "payment" if amount > 0 else "refund",
            "amount": str(abs(amount)),
            "payment_method_id": method,
        }
        self.connection.execute(
            insert(payments), {**entry, "order_id": self.order_id, "paid_on": self.terms.today()}
        )

    def _replace_items(self, action: actions.ChangeItems) -> None:
        prices = {
            variant.item_id: variant.price for variant in variants_of(self.connection, action.new_item_ids)
        }
        lines = self.connection.execute(
            select(order_items).where(order_items.c.order_id == self.order_id)
        ).all()
        unchanged = list(lines)
        for old, new in zip(action.item_ids, action.new_item_ids, strict=True):
            line = next((line for line in unchanged if line.item_id == old), None)
            if line is None:
                raise RefusalError(f"Order {self.order_id} does not hold item {old}.")
            unchanged.remove(line)
            changed = update(order_items).where(order_items.c.seq == line.seq)
            self.connection.execute(changed.values(item_id=new, price=str(prices[new])))
