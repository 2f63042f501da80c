"""shortrein bundle"""

from cyclopts import App

from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.output import print_json
from shortrein.desk.config import Config
from shortrein.desk.loader import load_desk

app = App(name="bundle", help="Inspect the configuration that decides behaviour.")


@app.command
def show(*, desk: DeskFolder = None, json: AsJson = False) -> None:
    """Show the hash that this desk puts on every outcome."""
    loaded = load_desk(Config.find(desk))
    if json:
        return print_json(loaded.bundle.describe())
    print(f"bundle   {loaded.bundle.hash}\ncatalog  {loaded.bundle.catalog_hash}")
    for tool in loaded.desk.tools:
        print(f"  {tool.name} v{tool.contract.version}")
    return None
