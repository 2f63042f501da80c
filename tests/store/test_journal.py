import pytest

from shortrein.store.journal import StoredJournal
from shortrein.store.queue import LeaseLostError
from tests.store.handle import EXPIRED


@pytest.mark.anyio
async def test_a_paid_step_is_recalled_by_the_next_runner_with_the_same_bundle(store):
    store.add()
    [first] = store.claim(seconds=EXPIRED)
    stalled = await StoredJournal.resume(store.database, first, "one")
    await stalled.record("model", {"label": "refund \x00"})

    [second] = store.adopt()
    with pytest.raises(LeaseLostError):
        await stalled.record("late", 1)

    resumed = await StoredJournal.resume(store.database, second, "one")
    changed = await StoredJournal.resume(store.database, second, "two")
    assert (resumed.recall("model"), resumed.recall("late")) == ({"label": "refund \x00"}, None)
    assert changed.recall("model") is None
