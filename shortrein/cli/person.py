"""Who is at the terminal, for the audit log."""

import getpass


def terminal_user() -> str:
    try:
        return f"{getpass.getuser()} (terminal)"
    except (KeyError, OSError):
        return "terminal"
