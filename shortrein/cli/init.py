"""shortrein init"""

import re
import shutil
from pathlib import Path

from shortrein.cli.options import Flag
from shortrein.cli.output import notice
from shortrein.core.errors import DeskError, ShortreinError
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk
from shortrein.desk.record import RECORD, write_record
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
        A folder with your shop's tables, as CSV or xlsx, or one workbook. Default: the sample shop.
    policies
        A folder with your policy documents. Default: the sample shop's.
    code
        Also copy the shop's code, to be edited.
    """
    existed = folder.exists()
    scaffold(folder, shop=shop, policies=policies, code=code)
    try:
        write_record(folder / RECORD, load_desk(Config.find(folder)).bundle)
    except ShortreinError as error:
        if shop and re.match(r"shop\.mapping\.\w+\.columns\.", str(error)):
            raise DeskError(
                f"{error} The desk is written: map your tables in {folder / 'desk.toml'}."
            ) from None
        _empty(folder, keep=existed)
        raise DeskError(_naming_originals(str(error), folder, tables=shop, policies=policies)) from None
    if shop:
        notice(f"Check shop.currency and shop.return_days in {folder / 'desk.toml'}: they are the sample's.")
    if shop and not policies:
        notice(f"Replies will quote the sample shop's policies until you replace {folder / 'policies'}.")
    tickets = "TICKETS" if shop else folder / "inbox.jsonl"
    notice(f"The desk is ready. Next: shortrein run {tickets} --desk {folder}")


def _empty(folder: Path, *, keep: bool) -> None:
    """It holds only the copies just made."""
    for entry in folder.iterdir():
        shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
    if not keep:
        folder.rmdir()


def _naming_originals(message: str, folder: Path, **originals: Path | None) -> str:
    for name, original in originals.items():
        if original:
            message = message.replace(
                str(folder.resolve() / name), str(original.parent if original.is_file() else original)
            )
    return message
