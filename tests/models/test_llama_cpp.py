"""A real llama.cpp server, with a real and very poor model as both tiers."""

import subprocess

import httpx2
import pytest

from tests.models.desks import attempt_of, without_models
from tests.support.programs import free_port, require
from tests.support.waiting import until

TICKETS = [
    "Where is my order F1000103?",
    "Hola, quiero saber dónde está mi pedido F1000101",
    "Can I return a tent that I had engraved with my name?",
]


@pytest.fixture
def llama(tmp_path):
    program, port = require("llama-server"), free_port()
    from tests.support.gguf_model import SMALLEST, gguf_of

    options = f"--host 127.0.0.1 --port {port} -c 4096 -np 1 -t 1 --jinja --no-webui --offline --no-warmup"
    log = tmp_path / "llama.log"
    with log.open("w") as output:
        process = subprocess.Popen([program, "-m", gguf_of(SMALLEST), *options.split()], stderr=output)

    def ready():
        assert process.poll() is None, log.read_text()
        try:
            return httpx2.get(f"http://127.0.0.1:{port}/health").is_success
        except httpx2.TransportError:
            return False

    try:
        until(ready, every=0.2)
        yield f"http://127.0.0.1:{port}/v1"
    finally:
        process.kill()
        process.wait()


def test_a_poor_real_model_answers_by_schema_and_makes_no_outcome_worse(llama, assisted):
    tiers = {"base_url": llama, "timeout_seconds": 280, "concurrency": 1}
    settings = {
        f"models__{tier}__{name}": value for tier in ("weak", "strong") for name, value in tiers.items()
    }
    limits = {"models__limits__ticket_seconds": 280, "models__limits__ticket_calls": 2}
    desk = assisted(**settings, **limits, models__context__output=120)

    calls = []
    for body in TICKETS:
        local, outcome = without_models(desk).ask(body), desk.ask(body)
        assert (outcome.status, outcome.reply, outcome.actions) == (local.status, local.reply, local.actions)
        calls += [call for call in attempt_of(desk, outcome).model_calls if call.result != "skipped"]

    assert {call.tier for call in calls} == {"weak", "strong"}
    assert all(call.result in ("passed", "rejected") and call.input_tokens > 100 for call in calls)
    assert not any("JSON" in call.reason for call in calls)
    assert [tier.takes_schema for tier in desk.service.loaded.models.tiers] == [True, True]
