"""The CPU of a ticket from a customer with 1,000 orders, over that from one with 10.

python -m benchmarks.large_customer

Each has the sample's orders of one customer, and beside them old, delivered orders of one item each.
"""

import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import anyio
import cyclopts

from shortrein.core.ticket import Origin, Submission
from shortrein.desk.config import Config
from shortrein.desk.scaffold import scaffold
from shortrein.dialogue.matching import _overlap
from shortrein.runtime.runner import Runner
from shortrein.runtime.service import Service

CUSTOMER, ADDRESS = "ada_example", "ada@example.com"
MESSAGES = (
    "Hi, has my order #F1000101 shipped yet?",
    "Please cancel my order, I ordered it by mistake.",
    "The enamel mug arrived chipped. Could you send another?",
    "How many orders have I placed with you?",
)


def main(*, rounds: int = 15) -> None:
    with TemporaryDirectory() as temporary:
        scaffold(folder := Path(temporary))
        service, costs = Service.open(Config.find(folder)), {}
        for count in (10, 1000):
            grow(folder / "tables", count)
            for message in MESSAGES:
                results = [anyio.run(cost, service, message) for _ in range(rounds + 1)][1:]
                costs[message, count] = median(ms for ms, _ in results), results[0][1]
    for message in MESSAGES:
        (few, ending), (many, other_ending) = costs[message, 10], costs[message, 1000]
        print(f"{message} {few:.0f} ms ({ending}), {many:.0f} ms ({other_ending}): {many / few:.1f} times")


def grow(tables: Path, count: int) -> None:
    numbers = range((tables / "orders.csv").read_text().count(f",{CUSTOMER},"), count)
    items = [line.partition(",")[0] for line in (tables / "items.csv").read_text().splitlines()[1:]]
    rows = {
        "orders": f"{CUSTOMER},delivered,,2024-01-02,2024-01-06,12 Sample Street,,Exampleton,OR,97000,USA,",
        "order_items": "{item},89.00,,,",
        "payments": "payment,89.00,card_ada,2024-01-02,",
    }
    for table, row in rows.items():
        with (tables / f"{table}.csv").open("a") as file:
            file.writelines(f"#F2{n:06},{row.format(item=items[n % len(items)])}\n" for n in numbers)


async def cost(service: Service, body: str) -> tuple[float, str]:
    _overlap.cache_clear()
    started, runner = time.process_time(), Runner(service)
    await service.submit(Submission(sender=ADDRESS, body=body), Origin(source="benchmark"))
    await runner.drain(until_idle=True)
    return (time.process_time() - started) * 1000, next(iter(runner.decided))


if __name__ == "__main__":
    cyclopts.run(main)
