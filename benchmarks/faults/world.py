"""The systems around the desk: a ledger that it reads, and receivers that log what it sends."""

import base64
import json
import secrets
import shutil
import socket
import threading
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, BinaryIO, Self

_ANSWER = b"HTTP/1.1 %d \r\nConnection: close\r\nContent-Length: %d\r\n\r\n%s"
_THREADS = 256
"""More than the runners ever have waiting."""


class World:
    """The order system does not enforce idempotency keys: whatever is sent twice is done twice.

    It reads HTTP by hand, since `http.server` would cost a good part of what the desk does.
    """

    def __init__(self) -> None:
        self._listener = socket.create_server(("127.0.0.1", 0), backlog=512)
        self.events: list[dict[str, Any]] = []
        self.refunds: dict[str, list[str]] = {}
        """The key of each refund or replacement that was made, by order."""
        self.cancellations: dict[str, list[str]] = {}
        self.keys: set[str] = set()
        self.reads: Counter[str] = Counter()
        self.ledger_down = False
        self.on_read: Callable[[str, int], None] = lambda order, pid: None
        """Called, with the reader's process id, before the ledger answers."""

    def __enter__(self) -> Self:
        for _ in range(_THREADS):
            threading.Thread(target=self._serve, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def new_desk(self, folder: Path, database_url: str) -> dict[str, str]:
        """Copy the refund desk, and return the variables that connect it to this world."""
        shutil.copytree(Path(__file__).with_name("desk"), folder)
        url = f"http://127.0.0.1:{self._listener.getsockname()[1]}"
        return {
            "SHORTREIN_DESK": str(folder),
            "SHORTREIN_DATABASE_URL": database_url,
            "SHORTREIN_LEDGER__URL": f"{url}/ledger",
            "SHORTREIN_ACTIONS__URL": f"{url}/refunds",
            "SHORTREIN_CHANNELS__WEBHOOKS__LOG__URL": f"{url}/events",
            "SHORTREIN_CHANNELS__WEBHOOKS__LOG__EVENTS": '["ticket.outcome"]',
            "SHORTREIN_CHANNELS__WEBHOOKS__LOG__SECRET": base64.b64encode(secrets.token_bytes(33)).decode(),
        }

    def _serve(self) -> None:
        while self._listener.fileno() >= 0:
            with suppress(OSError, ValueError):  # callers are killed in mid-request all the time
                connection, _ = self._listener.accept()
                with connection, connection.makefile("rb") as request:
                    status, fields = self._answer(request)
                    body = json.dumps(fields).encode()
                    connection.sendall(_ANSWER % (status, len(body), body))

    def _answer(self, request: BinaryIO) -> tuple[int, dict[str, str]]:
        _, path, _ = request.readline().decode().split()
        headers = {}
        while line := request.readline().decode().strip():
            name, value = line.split(": ", 1)
            headers[name.lower()] = value
        match path.split("/")[1:]:
            case ["ledger", order, pid]:
                self.reads[order] += 1
                self.on_read(order, int(pid))
                time.sleep(0.02)
                return 503 if self.ledger_down else 200, {"text": f"Order {order} is paid."}
            case ["refunds", key]:
                return 200 if key in self.keys else 404, {"receipt": "It was done."}
        body = json.loads(request.read(int(headers.get("content-length", 0))))
        if path == "/events":
            told = {name: body["data"][name] for name in ("id", "status", "bundle")}
            self.events.append({"key": headers["webhook-id"], **told})
        else:
            made = self.cancellations if body["action"]["kind"] == "cancel" else self.refunds
            made.setdefault(body["action"]["order_id"], []).append(body["key"])
            self.keys.add(body["key"])
            time.sleep(0.02)
        return 200, {}
