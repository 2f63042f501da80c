"""shortrein init"""

import shutil
from pathlib import Path

from shortrein.cli.options import Flag
from shortrein.cli.output import notice
from shortrein.core.errors import ShortreinError
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.desk.scaffold import scaffold


def init(
    folder: Path, /, *, shop: Path | None = None, policies: Path | None = None, code: Flag = False
) -> None:
    """Write a desk that works at once.

    Parameters
    ----------
    folder
        A new or empty folder.
    shop
        A folder with your shop's tables. Default: the sample shop.
    policies
        A folder with your policy documents. Default: the sample shop's.
    code
        Also copy the shop's code, to be edited.
    """
    existed = folder.exists()
    scaffold(folder, shop=shop, policies=policies, code=code)
    try:
        load_desk(Config.find(folder))
    except ShortreinError:
        shutil.rmtree(folder)  # it holds only the copies just made
        if existed:
            folder.mkdir()
        raise
    tickets = "TICKETS" if shop else folder / "inbox.jsonl"
    notice(f"The desk is ready. Next: shortrein run {tickets} --desk {folder}")
