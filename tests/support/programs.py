"""System programs that tests need."""

import os
import shutil
import socket

import pytest


def require(name, *folders):
    """The program's path. Without it the test is skipped, except in CI, where it fails."""
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, folders)]))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]
