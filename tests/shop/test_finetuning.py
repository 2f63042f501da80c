"""`shortrein reader train`, on an encoder small enough to train in seconds."""

import json
import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file, save_file

from shortrein.core.errors import DeskError
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.dialogue.examples import read_synonyms
from shortrein.dialogue.network import load_network

ROOT = Path(__file__).parents[2]
BASE, WIDTH = "sentence-transformers/all-MiniLM-L6-v2", 48

needs_torch = pytest.mark.skipif(
    find_spec("torch") is None and not os.environ.get("CI"), reason="The train extra is not installed."
)


def shrunk(name, folder):
    """A corner of the real one's first layer."""
    folder.mkdir()
    config = json.loads(Path(hf_hub_download(name, "config.json")).read_text())
    wide = config["hidden_size"], config["intermediate_size"]
    weights = {
        key: np.ascontiguousarray(
            array[tuple(slice(WIDTH if size in wide else None) for size in array.shape)]
        )
        for key, array in load_file(hf_hub_download(name, "model.safetensors")).items()
    }
    save_file(weights, folder / "model.safetensors")
    sizes = {"hidden_size": WIDTH, "intermediate_size": WIDTH, "num_hidden_layers": 1}
    (folder / "config.json").write_text(json.dumps(config | sizes))
    shutil.copyfile(hf_hub_download(name, "tokenizer.json"), folder / "tokenizer.json")
    return folder


@pytest.fixture
def train(desk_folder, tmp_path, monkeypatch):
    """The command, with a tiny encoder and a few of the examples."""
    monkeypatch.setattr("shortrein.dialogue.finetuning._HEAD_PASSES", 1)
    monkeypatch.setattr("shortrein.desk.finetuning.set_apart", lambda every: (every[::50], every[1::300]))
    monkeypatch.setattr("shortrein.dialogue.finetuning._PAIR_STEPS", 20)
    monkeypatch.setattr("shortrein.desk.finetuning.read_synonyms", lambda files: read_synonyms(files)[::200])
    return "reader", "train", "--desk", desk_folder, "--base", shrunk(BASE, tmp_path / "tiny"), "--epochs", 1


@needs_torch
def test_a_worse_reader_is_refused_and_a_forced_one_is_used_and_hashed(cli, desk_folder, train):
    before = load_desk(Config.find(desk_folder)).bundle.hash

    refused = cli(*train)
    assert (refused.status, "100% done" in refused.err, "It is refused" in refused.out) == (1, True, True)
    assert not (desk_folder / "reader.npz").exists()

    assert cli(*train, "--force").status == 0
    assert cli(*train, "--force", "--out", desk_folder / "again.npz").status == 0
    first, again = (load_network(desk_folder / name).digest for name in ("reader.npz", "again.npz"))
    bundle = load_desk(Config.find(desk_folder)).bundle
    assert first == again == bundle.manifest["terms"]["reader"]
    assert bundle.hash != before
    assert load_network(desk_folder / "reader.npz").synonyms.shape == (384, 384)


@needs_torch
def test_a_distilled_reader_is_the_same_for_the_same_seed(cli, train, tmp_path, monkeypatch):
    from shortrein.dialogue import distilling

    monkeypatch.setattr(distilling, "TEACHER", str(shrunk(distilling.TEACHER, tmp_path / "teacher")))
    monkeypatch.setattr(distilling, "_FEWEST_LESSONS", 0)
    files = [tmp_path / "first.npz", tmp_path / "again.npz"]

    assert [cli(*train, "--distil", "--force", "--out", file).status for file in files] == [0, 0]

    assert load_network(files[0]).digest == load_network(files[1]).digest


@needs_torch
def test_an_encoder_that_could_not_be_exported_is_refused_before_any_training(cli, desk_folder, tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": "mpnet"}')

    ran = cli("reader", "train", "--desk", desk_folder, "--base", tmp_path)

    assert (ran.status, "is of the type mpnet" in ran.err) == (2, True)


@needs_torch
def test_an_example_with_a_label_that_is_no_procedure_is_named(cli, desk_folder):
    (desk_folder / "examples").mkdir()
    (desk_folder / "examples/mine.csv").write_text("label,text\nbroke,the [mug](items) broke\n")

    ran = cli("reader", "train", "--desk", desk_folder)

    assert (ran.status, "“the mug broke” has the label broke" in ran.err) == (2, True)


def test_the_shipped_reader_is_small_and_is_data():
    assert (ROOT / "flows/reader.npz").stat().st_size < 25_000_000
    assert "status" in load_network(ROOT / "flows/reader.npz").header.labels


@pytest.mark.parametrize(
    ("header", "remedy"), [(b'{"format": 99}', "Upgrade shortrein"), (b"?", "is damaged")]
)
def test_a_reader_that_cannot_be_used_says_why(tmp_path, header, remedy):
    np.savez(tmp_path / "reader.npz", header=np.frombuffer(header, np.uint8))

    with pytest.raises(DeskError, match=remedy):
        load_network(tmp_path / "reader.npz")
