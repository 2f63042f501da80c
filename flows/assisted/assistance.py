"""What the shop tells a model about its labels, and the control sentences that it must get right."""

from contracts.categories import Category, Intent, Remark
from flows.assisted.extraction import EXTRACT
from shortrein import Assistance

MEANINGS: dict[str, str] = {
    Intent.CANCEL: "cancel a whole order",
    Intent.RETURN: "send items back for a refund",
    Intent.SWAP: "have another size, colour or version of an item",
    Intent.CHANGE_ADDRESS: "have an order sent to another address",
    Intent.CHANGE_PAYMENT: "pay for an order by another method",
    Intent.STATUS: "where an order is, or its tracking number",
    Intent.CONTENTS: "which items an order holds",
    Intent.PAYMENTS: "what was paid or refunded for one order, and how",
    Intent.ORDER_COUNT: "how many orders they have",
    Intent.SPENDING: "how much they have spent in all",
    Intent.WALLET: "their saved payment methods or gift card balance",
    Intent.POLICY: "what the shop's rules are, without asking us to act",
    Intent.DESTINATION: "which address an order is going to",
    Remark.SETTLEMENT: "only says where a refund should go, or how to pay a difference",
    Remark.RETRACTION: "only forbids or takes back a request, and asks for nothing in its place",
}

# Each names one thing and means another, so matching on a keyword fails it.
CONTROLS: dict[str, str] = {
    "I meant to cancel but I will keep it; just tell me when it gets here.": Intent.STATUS,
    "No need to return anything, I only want to know if it has left the warehouse.": Intent.STATUS,
    "Never mind where the parcel is, call the whole order off.": Intent.CANCEL,
    "I do not want a different size, only my money back for the boots you delivered.": Intent.RETURN,
    "Rather than a refund, send me the same lamp in green.": Intent.SWAP,
    "Do not cancel it, but it has to go to my office rather than my home.": Intent.CHANGE_ADDRESS,
    "The address is fine; it is the card that is wrong, so charge my other one.": Intent.CHANGE_PAYMENT,
    "I have bought nothing yet, but if I did, how long would I have to send it back?": Intent.POLICY,
    "Leave my orders as they are. What is left on my gift card?": Intent.WALLET,
    "Cancel my subscription to your newsletter.": "unknown",
    "I would like to return to my old job in your warehouse; are you hiring?": "unknown",
}

_QUESTIONS = (Category.POLICY_QUESTION, Category.ORDER_STATUS, Category.ACCOUNT_QUESTION)

ASSISTANCE = Assistance(
    meanings=MEANINGS,
    controls=CONTROLS,
    open_questions=dict.fromkeys(_QUESTIONS, ("no_answer", "unanswered", "not_understood", "unsure")),
    jobs=[EXTRACT],
)
