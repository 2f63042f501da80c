"""Finding and importing a desk's code: one desk's code to a process, as a web server loads an app."""

import sys
from collections.abc import Callable
from importlib import import_module
from pathlib import Path
from typing import Any

from shortrein.core.errors import DeskError, ShortreinError
from shortrein.core.hashing import digest, digest_bytes
from shortrein.desk.config import Config
from shortrein.desk.definition import Desk
from shortrein.desk.kit import Kit

SHOP_ENTRY = "flows.desk:build"
SHOP_PACKAGES = ("contracts", "catalog", "workers", "flows")


def shop_folder() -> Path:
    """The packaged shop desk; in an editable install, the repository's root."""
    package = Path(__file__).resolve().parent.parent
    return package / "shop_desk" if (package / "shop_desk").is_dir() else package.parent


def import_desk(config: Config) -> tuple[Callable[[Kit], Desk[Any]], str]:
    """The desk's `build` function, and a hash of its code. Without a `code` setting, the packaged shop's."""
    entry = config.text("code", "")
    folder = config.root if entry else shop_folder()
    module_name, _, function = (entry or SHOP_ENTRY).partition(":")
    top = module_name.partition(".")[0]
    if top in sys.modules and not _is_under(sys.modules[top], folder):
        raise DeskError(
            f"This process has already imported another {top!r}. Load each desk in its own process."
        )
    if str(folder) not in sys.path:
        sys.path.insert(0, str(folder))
    try:
        build = getattr(import_module(module_name), function)
    except ShortreinError:
        raise
    except Exception as error:
        raise DeskError(f"Cannot load the desk's code, {entry!r}: {type(error).__name__}: {error}") from None
    return build, _code_hash(folder)


def _is_under(module: object, folder: Path) -> bool:
    file = getattr(module, "__file__", None)
    name = getattr(module, "__name__", "").partition(".")[0]
    return file is not None and (
        Path(file).is_relative_to(folder / name) or Path(file) == folder / f"{name}.py"
    )


def _code_hash(folder: Path) -> str:
    """Of every package and module in the folder that the entry point's code imports, directly or not."""
    tops = {name.partition(".")[0] for name, module in list(sys.modules.items()) if _is_under(module, folder)}
    tops -= {"shortrein", "tests", "benchmarks", "__main__"}
    files = [file for top in tops for file in [*(folder / top).rglob("*.py"), *folder.glob(f"{top}.py")]]
    return digest(
        {
            f.relative_to(folder).as_posix(): digest_bytes(f.read_bytes().replace(b"\r\n", b"\n"))
            for f in files
        }
    )
