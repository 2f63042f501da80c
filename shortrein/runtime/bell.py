"""Wakes waiters in this process at once. `relay` carries a ring to other processes."""

import anyio


class Bell:
    def __init__(self) -> None:
        self.rings = 0
        self.news = 0
        """How many of the rings other processes should hear of."""
        self._waiters: set[anyio.Event] = set()

    def ring(self, *, here_only: bool = False) -> None:
        """Call on the event loop."""
        self.rings += 1
        if not here_only:
            self.news += 1
        for waiter in self._waiters:
            waiter.set()

    async def wait(self, since: int, seconds: float) -> None:
        """`since` is `rings` as it was before the caller last looked, so that no ring is missed."""
        if self.rings != since:
            return
        self._waiters.add(waiter := anyio.Event())
        try:
            with anyio.move_on_after(seconds):
                await waiter.wait()
        finally:
            self._waiters.discard(waiter)
