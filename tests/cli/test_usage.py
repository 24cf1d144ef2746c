"""Flags, help and exit statuses."""

import re
import shlex
from collections import Counter
from itertools import chain

import pytest

from tests.cli.offline import complaint
from tests.cli.syntax import commands, flags_of, help_of
from tests.support.berth import ROOT, run_berth
from tests.support.objects import node, pod

OBJECTS = [node("n"), pod("p")]


def slip(word):
    """With its last two letters swapped."""
    return word[:-2] + word[-1] + word[-2]


@pytest.mark.parametrize("command", ["plan", "why"])
@pytest.mark.parametrize(("cpu", "status"), [(1, 0), (65, 1), ("lots", 2)])
def test_exit_status(command, cpu, status):
    assert run_berth(command, "-f", "-", stdin=[*OBJECTS, pod("q", cpu=cpu)]).returncode == status


def test_help_lists_every_command_that_is_written():
    sources = "".join(path.read_text() for path in (ROOT / "src/cli").rglob("*.c"))
    written = re.findall(r'struct command COMMAND_\w+ = {\s*\.name = "(\S+)"', sources)
    assert "plan" in written and sorted(commands()) == sorted(written)


@pytest.mark.parametrize("command", commands())
class TestEveryCommand:
    def test_help(self, command):
        text = help_of(command)
        assert text.startswith(f"Usage: berth {command}")
        assert max(map(len, text.splitlines())) <= 100
        assert run_berth("help", command).stdout == text

    def test_its_examples_parse(self, command):
        """Words are read in order, so a last one that is bad shows that the others were good."""
        lines = help_of(command).partition("\nExample:\n")[2].splitlines()
        assert lines
        for line in lines:
            words = shlex.split(re.search(r"berth [^|>#)]*", line)[0])
            assert words[:2] == ["berth", command]
            assert "no such flag as --the-last;" in complaint(*words[1:], "--the-last")

    def test_a_slip_in_its_name(self, command):
        assert complaint(slip(command)).endswith(f"did you mean {command}?")

    def test_a_slip_in_a_flag(self, command):
        flag = max(["--help", *flags_of(command)], key=len)
        assert complaint(command, slip(flag)).endswith(f"did you mean {flag}?")

    def test_no_flag_is_there_twice(self, command):
        spellings = re.findall(r"(?m)^  (?:(-\w), |    )(--\S+)", help_of(command))
        assert max(Counter(filter(None, chain(*spellings))).values(), default=1) == 1


def test_help_wins_over_other_words():
    assert run_berth("plan", "--bad", "-h", "-f").stdout == help_of("plan")


def test_as_a_plugin_it_suggests_what_kubectl_users_type():
    def plugin(*words):
        result = run_berth(*words, wrapper=["bash", "-c", 'exec -a /bin/kubectl-berth "$@"', "-"])
        return result.stdout + result.stderr

    assert "Usage: kubectl berth COMMAND" in plugin("--help")
    expected = re.sub(r"(Usage: |`|\n  )berth ", r"\1kubectl berth ", help_of("dump"))
    assert plugin("dump", "--help") == expected and expected.count("kubectl berth") >= 3
    assert plugin("unheard-of").endswith("see kubectl berth --help\n")
    assert plugin("plan", "--unheard-of").endswith("see kubectl berth plan --help\n")


def test_version():
    assert re.fullmatch(r"berth \d+\.\d+\.\d+\S*\n", run_berth("--version").stdout)


def test_no_command():
    result = run_berth()
    assert (result.returncode, result.stdout) == (2, "")
    assert "Usage:" in result.stderr


@pytest.mark.parametrize(
    "line",
    ["-f- -ojson", "--filename=- --output=json", "--output json pod/p -f -", "pod p -f - -o=json"],
)
def test_flags_are_spelt_as_for_kubectl(line):
    assert run_berth("why", *line.split(), stdin=OBJECTS).json()["pods"][0]["name"] == "p"


@pytest.mark.parametrize(
    ("line", "hint"),
    [
        ("hlep", "did you mean help"),
        ("help plna", "did you mean plan"),
        ("--verison", "did you mean --version"),
        ("-n team why", "the command comes first"),
        ("plan --hlep", "did you mean --help"),
        ("plan --live false", "--name=false"),
        ("completion", "bash|zsh"),
        ("completion fish", "bash and zsh"),
        ("completion bash zsh", "see berth completion --help"),
        ("plan --polcy spread", "did you mean --policy"),
        ("plan -x", "-x"),
        ("plan -f", "needs a value"),
        ("plan pods.yaml", "-f"),
        ("plan -f - -o xml", "text|json"),
        ("plan -f - --policy tight", "binpack|spread"),
        ("plan -f - --preemption maybe", "off|report|on"),
        ("plan", "-f"),
        ("plan -f - --live", "kubeconfig"),
        ("why -f - service/web", "KIND/NAME"),
        ("why -f - pod/absent", "absent"),
        ("why -f - pod/p -n other", "other"),
    ],
)
def test_bad_usage(line, hint):
    assert hint in complaint(*line.split(), stdin=OBJECTS)
