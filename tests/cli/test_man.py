"""The man page, as man shows it."""

import os
import re
import subprocess

import pytest

from tests.cli.offline import complaint
from tests.cli.syntax import commands, help_of
from tests.support.berth import run_berth


@pytest.fixture(scope="module")
def page():
    return run_berth("man", env={"SOURCE_DATE_EPOCH": 1_700_000_000}).stdout


def quietly(*command, stdin):
    env = {"PATH": os.environ["PATH"], "LC_ALL": "C.UTF-8", "MANWIDTH": "80"}
    done = subprocess.run(command, input=stdin, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (0, ""), done.stdout
    return done.stdout


@pytest.fixture(scope="module")
def shown(page):
    return quietly("man", "--warnings=w", "--local-file", "-", stdin=page)


def squeezed(text):
    return "".join(text.split())


def test_mandoc_finds_no_fault(page):
    assert quietly("mandoc", "-T", "lint", "-W", "warning", stdin=page) == ""


@pytest.mark.parametrize("command", commands())
def test_it_says_all_that_help_says(command, shown):
    (section,) = re.findall(rf"(?ms)^   berth {command}\b.*?(?=^ {{0,3}}\S)", shown)
    parts = re.split(r"\n\n(?:Flags:|Example:)?", help_of(command))[1:]
    assert len(parts) >= 2
    for part in parts:
        assert squeezed(part) in squeezed(section)


def test_it_has_the_version_and_the_date_of_the_source(shown):
    version = run_berth("--version").stdout
    assert shown.splitlines()[-1].split() == [*version.split(), "2023-11-14", "BERTH(1)"]
    assert "SOURCE_DATE_EPOCH" in complaint("man", env={"SOURCE_DATE_EPOCH": "today"})
