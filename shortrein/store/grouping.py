"""Group commit: whoever arrives while a write is under way shares the next one."""

from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

import anyio
from anyio.lowlevel import checkpoint

from shortrein.core.errors import UnavailableError

Item = TypeVar("Item")
T = TypeVar("T")


@dataclass
class _Batch(Generic[Item, T]):
    items: list[Item]
    written: anyio.Event
    results: Sequence[T | Exception] = ()


class Group(Generic[Item, T]):
    """`write` stores a batch, and returns a result or a refusal for each item."""

    def __init__(self, write: Callable[[Sequence[Item]], Awaitable[Sequence[T | Exception]]]) -> None:
        self._write = write
        self._open: _Batch[Item, T] | None = None
        self._latest: anyio.Event | None = None

    async def add(self, item: Item) -> T:
        """Returns once the item is durable. If the caller is cancelled, it may be written all the same."""
        if batch := self._open:
            position = len(batch.items)
            batch.items.append(item)
            await batch.written.wait()
        else:
            position, batch = 0, _Batch([item], anyio.Event())
            with anyio.CancelScope(shield=True):  # others depend on the first to arrive
                await self._lead(batch)
        if not batch.results:
            raise UnavailableError("The write was interrupted. Try again.")
        result = batch.results[position]
        if isinstance(result, Exception):
            raise result
        return result

    async def _lead(self, batch: _Batch[Item, T]) -> None:
        previous, self._latest, self._open = self._latest, batch.written, batch
        try:
            await (previous.wait() if previous else checkpoint())
            self._open = None
            batch.results = await apart_if_need_be(self._write, batch.items)
        finally:
            if self._open is batch:
                self._open = None
            batch.written.set()


async def apart_if_need_be(
    write: Callable[[Sequence[Item]], Awaitable[Sequence[T | Exception]]], items: Sequence[Item]
) -> Sequence[T | Exception]:
    """If a batch is refused, its items are written one by one, so that only the bad one fails."""
    try:
        return await write(items)
    except Exception as error:
        if len(items) == 1 or isinstance(error, UnavailableError):
            return [error] * len(items)
    return [result for item in items for result in await apart_if_need_be(write, [item])]
