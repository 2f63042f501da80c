"""The helpdesk that submits tickets and the reviewer who approves them, over HTTP, retrying as callers do."""

import json
import random
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress
from http.client import HTTPConnection, HTTPException
from typing import Any, Self

_CALLERS, _REVIEWERS = 12, 8


def _sender(first_id: str) -> str:
    return f"{first_id.lower()}@example.com"


class Callers:
    def __init__(self, ports: list[int], key: str) -> None:
        self.sent = 0
        self.accepted: dict[str, str] = {}
        """The ticket id that each external id was answered with."""
        self.approved: set[str] = set()
        """The tickets for which an approval was sent."""
        self._ports = ports
        self._headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        self._closing = threading.Event()
        self._pool = ThreadPoolExecutor(_CALLERS + 1)
        self._reviewers = ThreadPoolExecutor(_REVIEWERS)

    def __enter__(self) -> Self:
        self._jobs = {self._pool.submit(self._approve_all)}
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._pool.shutdown(cancel_futures=True)
        self._reviewers.shutdown()

    def send(self, external_id: str, *messages: str) -> None:
        """A conversation. Each message soon follows the last, whether or not that has been decided."""
        self.sent += len(messages)
        self._jobs.add(self._pool.submit(self._converse, external_id, messages))

    def send_together(self, bodies: dict[str, str]) -> None:
        self.sent += len(bodies)
        self._jobs.add(self._pool.submit(self._submit_batch, bodies))

    def check(self) -> None:
        """Raise whatever a caller met that no retry can mend."""
        done, self._jobs = wait(self._jobs, timeout=0)
        for job in done:
            job.result()

    def _converse(self, first_id: str, messages: Sequence[str]) -> None:
        before = None
        for position, body in enumerate(messages):
            external_id = first_id + "+" * position
            ticket = {
                "external_id": external_id,
                "from": _sender(first_id),
                "body": body,
                "in_reply_to": before,
            }
            before = self._call("POST", "tickets", ticket)["id"]
            self.accepted[external_id] = before
            time.sleep(random.uniform(0, 0.5) * (position + 1 < len(messages)))  # to race with the approval

    def _submit_batch(self, bodies: dict[str, str]) -> None:
        tickets = [
            {"external_id": name, "from": _sender(name), "body": body} for name, body in bodies.items()
        ]
        items = self._call("POST", "tickets/batch", {"tickets": tickets})["items"]
        self.accepted |= {name: item["outcome"]["id"] for name, item in zip(bodies, items, strict=True)}

    def _approve_all(self) -> None:
        page = first = "reviews?kind=approval"
        while not self._closing.wait(0.3 if page == first else 0):
            listed = self._call("GET", page)
            list(self._reviewers.map(self._approve, listed["items"]))
            page = f"{first}&after={listed['next']}" if listed["next"] else first

    def _approve(self, review: dict[str, Any]) -> None:
        self.approved.add(review["ticket_id"])
        self._call("POST", f"reviews/{review['id']}/decision", {"decision": "approve"}, may_fail=True)

    def _call(self, method: str, path: str, body: Any = None, *, may_fail: bool = False) -> Any:
        while not self._closing.is_set():
            connection = HTTPConnection("127.0.0.1", random.choice(self._ports), timeout=20)
            with suppress(OSError, HTTPException), closing(connection):
                connection.request(method, f"/v1/{path}", body and json.dumps(body).encode(), self._headers)
                answer = connection.getresponse()
                if answer.status < 300:
                    return json.load(answer)
                if answer.status != 503 and may_fail:
                    return None
                if answer.status != 503:
                    raise RuntimeError(f"{method} {path} got {answer.status}: {answer.read()!r}")
            time.sleep(0.1)
        raise InterruptedError
