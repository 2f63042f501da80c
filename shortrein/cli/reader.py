"""shortrein reader"""

from pathlib import Path

from cyclopts import App
from rich.console import Console
from rich.progress import Progress

from shortrein.cli import output
from shortrein.cli.options import DeskFolder, Flag, database_of
from shortrein.core.errors import InputError
from shortrein.desk.config import Config
from shortrein.desk.finetuning import Recipe, fine_tune_reader
from shortrein.desk.kit import READER
from shortrein.lab.gate import objection_to

app = App(name="reader", help="Fine-tune the reader of a desk of procedures.")


@app.command
def train(
    *,
    out: Path | None = None,
    base: str = "sentence-transformers/all-MiniLM-L6-v2",
    epochs: int = 4,
    distil: Flag = False,
    seed: int = 0,
    force: Flag = False,
    desk: DeskFolder = None,
) -> int:
    """Fine-tune the desk's reader on its examples and its reviewers' decisions. It needs the `train` extra.

    Parameters
    ----------
    out
        Where to save it. Default: reader.npz beside desk.toml, which the desk then uses.
    base
        The BERT encoder to start from: a name on the model hub, or a folder.
    epochs
        How often it sees each example, varied afresh each time.
    distil
        Also train a larger encoder, and have it teach the reader. This takes about three times as long.
    seed
        The same seed and examples give the same reader on the same machine.
    force
        Save it even if it does worse than the reader in use.
    """
    config = Config.find(desk)
    out = out or config.path(READER)
    if epochs < 1 or not out.parent.is_dir():
        raise InputError("--epochs must be 1 or more, and --out in a folder that exists.")
    console = Console(stderr=True)
    with database_of(desk) as database, Progress(console=console, transient=True) as bar:
        task, told = bar.add_task("Fine-tuning", total=1), set[int]()

        def progress(done: float) -> None:
            bar.update(task, completed=done)
            if not console.is_terminal and (tenths := int(done * 10)) not in told:
                told.add(tenths)
                output.notice(f"Fine-tuning: {tenths * 10}% done.")

        gate = None if force else objection_to
        done = fine_tune_reader(config, database, Recipe(base, epochs, seed, distil), out, gate, progress)

    output.show(f"Trained on {done.trained_on:,} messages, {done.from_the_queue:,} of them from the queue.")
    for kind, threshold in done.thresholds:
        output.show(f"A {kind} needs a confidence of {threshold:.2f}. On held-out messages:")
        output.show(f"read rightly: {done.held_out.read(threshold)}", indent=2)
        output.show(f"misread: {done.held_out.wrong(threshold)}", indent=2)
    output.show(f"It is refused, and not saved. {done.objection}" if done.objection else f"Saved as {out}.")
    return 1 if done.objection else 0
