"""A disk that can be made full: a file system in memory, so that no real one is. It needs root."""

import shutil
import subprocess
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import mkdtemp
from typing import Self

_ROOMY = 8 * 2**30
"""A limit. It takes only the memory that its files need."""


class Disk:
    def __enter__(self) -> Self:
        self.path = Path(mkdtemp(prefix="disk-"))
        subprocess.run(["mount", "-t", "tmpfs", "-o", f"size={_ROOMY}", "tmpfs", self.path], check=True)
        return self

    def __exit__(self, *_: object) -> None:
        subprocess.run(["umount", self.path], check=True)
        self.path.rmdir()

    @contextmanager
    def full(self) -> Iterator[None]:
        """It shrinks to what it holds, which takes another try if that has just grown."""
        if not any(self._resize(shutil.disk_usage(self.path).used) for _ in range(1000)):
            raise OSError(f"{self.path} could not be shrunk.")
        try:
            yield
        finally:
            self._resize(_ROOMY)

    def _resize(self, size: int) -> bool:
        command = ["mount", "-o", f"remount,size={size}", self.path]
        return subprocess.run(command, capture_output=True).returncode == 0
