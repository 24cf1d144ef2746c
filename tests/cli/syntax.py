"""The commands and their flags, as help gives them."""

import re
from functools import cache

from tests.support.berth import run_berth


@cache
def help_of(*command):
    result = run_berth(*command, "--help")
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


def commands():
    listing = help_of().partition("\nCommands:\n")[2].partition("\n\n")[0]
    return [line.split()[0] for line in listing.splitlines()]


def flags_of(command):
    """Each long flag's meaning."""
    return dict(re.findall(r"(?m)^  (?:-\w, |    )(--\S+).*\n +(.*)", help_of(command)))
