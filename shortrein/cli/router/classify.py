"""shortrein router classify"""

from pathlib import Path

from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.output import notice, print_json
from shortrein.cli.router.options import EncoderName, encoder_named, read_texts, router_path
from shortrein.core.classification import UNKNOWN
from shortrein.core.errors import InputError
from shortrein.core.text import printable
from shortrein.files.rows import BadRow
from shortrein.routing.classifier import Classifier, Prediction
from shortrein.routing.router_file import RouterFile


def classify(
    file: Path,
    /,
    *,
    model: Path | None = None,
    encoder: EncoderName = None,
    desk: DeskFolder = None,
    json: AsJson = False,
) -> int:
    """Give each text in a file a label, or unknown. There is one line for each row, in order.

    Parameters
    ----------
    file
        A table with a column named text, or body.
    model
        A router from `router train --out`. Default: the desk's.
    """
    if encoder and not model:
        raise InputError("--encoder goes with --model. A desk's encoder is set in desk.toml.")
    texts = read_texts(file)
    classifier = _saved(model, encoder) if model else _of_desk(desk)
    refused = False
    for text in texts:
        if isinstance(text, BadRow):
            notice(f"{text}.")
            refused, text = True, ""
        _show(classifier.read(text), text, json)
    return int(refused)


def _saved(model: Path, encoder: str | None) -> Classifier:
    saved = RouterFile.load(router_path(model))
    return saved.classifier(encoder_named(encoder or saved.provenance.encoder))


def _of_desk(folder: Path | None) -> Classifier:
    from shortrein.desk.config import Config
    from shortrein.desk.loader import load_desk

    router = load_desk(Config.find(folder)).router
    return router.classifier.with_threshold(router.threshold)


def _show(found: Prediction, text: str, json: bool) -> None:
    if json:
        return print_json({"label": found.label, "best": found.best, "confidence": found.confidence})
    label = f"{UNKNOWN} ({found.best}?)" if found.label == UNKNOWN else found.label
    return print(printable(f"{found.confidence:.3f}  {label:<36} {' '.join(text.split())[:100]}"))
