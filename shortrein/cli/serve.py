"""shortrein serve"""

import socket

import uvicorn

from shortrein.cli.options import DeskFolder
from shortrein.cli.output import notice
from shortrein.core.errors import InputError
from shortrein.desk.config import Config
from shortrein.runtime.service import Service
from shortrein.web.app import create_app


def serve(*, host: str = "127.0.0.1", port: int = 8000, desk: DeskFolder = None) -> None:
    """Run the API, the console and the drain loop in one process."""
    listen(Service.open(Config.find(desk)), host, port)


def listen(service: Service, host: str, port: int) -> None:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise InputError(
            f"Cannot listen on {host}:{port}: {error}. Choose another --host or --port."
        ) from None
    notice(f"Serving on http://{host}:{listener.getsockname()[1]}")
    config = uvicorn.Config(create_app(service), log_level="warning", timeout_graceful_shutdown=5)
    uvicorn.Server(config).run([listener])
