"""The helpdesk that submits tickets and the reviewer who approves them, over HTTP, retrying as callers do."""

import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any, Self

import httpx2


class Callers:
    def __init__(self, ports: list[int], key: str) -> None:
        self.accepted: dict[str, str] = {}
        """The ticket id that each external id was answered with."""
        self.approved: set[str] = set()
        """The tickets for which an approval was sent."""
        self._ports = ports
        self._client = httpx2.Client(headers={"Authorization": f"Bearer {key}"}, timeout=5)
        self._closing = threading.Event()
        self._pool = ThreadPoolExecutor(9)

    def __enter__(self) -> Self:
        self._jobs = [self._pool.submit(self._approve_all)]
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._pool.shutdown(cancel_futures=True)

    def send(self, external_id: str, body: str) -> None:
        self._jobs.append(self._pool.submit(self._submit, external_id, body))

    def check(self) -> None:
        """Raise whatever a caller met that no retry can mend."""
        for job in self._jobs:
            if job.done():
                job.result()

    def _submit(self, external_id: str, body: str) -> None:
        ticket = {"external_id": external_id, "from": "ann@example.com", "body": body}
        self.accepted[external_id] = self._call("POST", "tickets", ticket).raise_for_status().json()["id"]

    def _approve_all(self) -> None:
        page = "reviews"
        while not self._closing.wait(0.3):
            listed = self._call("GET", page).raise_for_status().json()
            for review in listed["items"]:
                if review["kind"] == "approval":
                    self.approved.add(review["ticket_id"])
                    self._call("POST", f"reviews/{review['id']}/decision", {"decision": "approve"})
            page = f"reviews?after={listed['next']}" if listed["next"] else "reviews"

    def _call(self, method: str, path: str, body: Any = None) -> httpx2.Response:
        while not self._closing.is_set():
            with suppress(httpx2.TransportError):
                url = f"http://127.0.0.1:{random.choice(self._ports)}/v1/{path}"
                if (answer := self._client.request(method, url, json=body)).status_code != 503:
                    return answer
            time.sleep(0.1)
        raise InterruptedError
