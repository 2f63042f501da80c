"""shortrein doctor"""

import anyio

from shortrein.cli.options import AsJson, DeskFolder
from shortrein.cli.output import print_json, show
from shortrein.desk.config import Config
from shortrein.runtime.doctor import Finding, examine


def doctor(*, desk: DeskFolder = None, json: AsJson = False) -> int:
    """Try the database, each tool's source and each model tier, and say what is wrong."""
    findings = anyio.run(_examine, Config.find(desk), json)
    healthy = all(finding.ok for finding in findings)
    if json:
        print_json({"ok": healthy, "checks": [finding.model_dump() for finding in findings]})
    return 0 if healthy else 1


async def _examine(config: Config, quietly: bool) -> list[Finding]:
    findings = []
    async for finding in examine(config):
        findings.append(finding)
        if not quietly:
            show(
                f"{'ok    ' if finding.ok else 'FAILED'} {finding.part}",
                "green" if finding.ok else "bold red",
            )
            show(finding.detail, indent=7)
    return findings
