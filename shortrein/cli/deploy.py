"""shortrein deploy"""

import anyio

from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.output import notice, print_json
from shortrein.deploy.registration import register
from shortrein.desk.config import Config


def deploy(*, desk: DeskFolder = None, json: AsJson = False) -> None:
    """Register the desk's deployments with the Prefect server at PREFECT_API_URL."""
    deployments = anyio.run(register, Config.find(desk))
    names = [deployment.full_name for deployment in deployments]
    pool, bundle = deployments[0].work_pool_name, deployments[0].version
    if json:
        print_json({"deployments": names, "pool": pool, "bundle": bundle})
    else:
        print(f"Registered {', '.join(names)}, at bundle {bundle}.")
    notice(f"They run on any machine with this desk and: prefect worker start --pool {pool}")
