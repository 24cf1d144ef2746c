"""Completion, by real shells: of `berth`, and of `kubectl berth` through kubectl's own scripts."""

import os
import select
import shlex
import socket

import pytest

from tests.cli.syntax import commands, flags_of
from tests.support.berth import BINARY, ROOT, run_berth
from tests.support.control_plane import run
from tests.support.shell import Shell

COMPINIT = "bindkey -e; autoload -U compinit; compinit -u -D"
SETUPS = {
    ("bash", "berth"): "source <(berth completion bash)",
    ("zsh", "berth"): f"{COMPINIT}; source <(berth completion zsh)",
    ("bash", "kubectl berth"): "source /usr/share/bash-completion/bash_completion; "
    "source <(kubectl completion bash)",
    ("zsh", "kubectl berth"): f"{COMPINIT}; source <(kubectl completion zsh)",
}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    directory = tmp_path_factory.mktemp("home")
    for name in ("bin", "logs"):
        (directory / name).mkdir()
    for name in ("berth", "kubectl-berth", "kubectl_complete-berth"):
        (directory / "bin" / name).symlink_to(BINARY)
    for name in ("cluster.yaml", "logbook.txt", "my $(jobs).csv"):
        (directory / name).touch()
    return directory


@pytest.fixture(scope="module", params=SETUPS, ids=" ".join)
def typing(request, home):
    """A shell, and the program's name in it."""
    name, program = request.param
    tools = run(ROOT / "scripts/kubernetes-tools").strip()
    with Shell(name, home, {"PATH": f"{home}/bin:{tools}:{os.environ['PATH']}"}) as shell:
        shell.run(SETUPS[request.param])
        yield shell, program


@pytest.mark.parametrize(
    ("keys", "line"),
    [
        ("doc\t--log\tlog\t", "doctor --logs logs"),
        ("help sim\t", "help simulate"),
        ("plan --policy s\t-o j\t", "plan --policy spread -o json"),
        ("plan --output=j\t--live=f\t", "plan --output=json --live=false"),
        (
            "plan --live -f clu\t--filename=clu\t",
            "plan --live -f cluster.yaml --filename=cluster.yaml",
        ),
        ("simulate --trace my\t--fif\t", "simulate --trace 'my $(jobs).csv' --fifo"),
        ("plan --context clu\t", "plan --context clu"),
        ("scheduler --listen :80 --rest-listen o\t", "scheduler --listen :80 --rest-listen off"),
        ("dump --context=a:b log\t", "dump --context=a:b logs"),
        ("completion z\t", "completion zsh"),
        ("unheard-of clu\t", "unheard-of clu"),
    ],
)
def test_tab(typing, keys, line):
    shell, program = typing
    words = [word.rstrip("/") for word in shell.words(f"{program} {keys}")]
    assert words == shlex.split(f"{program} {line}")


@pytest.mark.parametrize("name", ["bash", "zsh"])
def test_by_its_path_and_in_the_middle_of_a_line(name, home):
    back = "\x02" * len(" -o json")
    with Shell(name, home, {"PATH": os.environ["PATH"]}) as shell:
        shell.run(SETUPS[name, "berth"].replace("(berth", "(bin/berth"))
        assert shell.words(f"~/bin/berth plan --defr -o json{back}\t")[2] == "--defragment"


def offered(*words, **options):
    result = run_berth("__complete", *words, **options)
    assert (result.returncode, result.stderr) == (0, "")
    *lines, paths = result.stdout.splitlines()
    assert paths == ":4"
    return dict(line.partition("\t")[::2] for line in lines)


def test_every_command_is_offered():
    assert sorted(offered("")) == sorted([*commands(), "help", "version"])
    assert list(offered("-")) == ["--help", "--version"]


@pytest.fixture
def server(tmp_path):
    """A socket that the kubeconfig in `tmp_path` names."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        (tmp_path / "config").write_text(
            "current-context: a\ncontexts: [{name: a, context: {cluster: a}}]\n"
            f"clusters: [{{name: a, cluster: {{server: 'http://127.0.0.1:{listening.getsockname()[1]}'}}}}]"
        )
        yield listening


@pytest.mark.parametrize("command", commands())
def test_every_flag_is_offered_and_no_cluster_is_asked(command, server, tmp_path):
    flags = offered(command, "--", env={"KUBECONFIG": tmp_path / "config"})
    assert flags.pop("--help") and flags == flags_of(command)
    assert select.select([server], [], [], 0)[0] == []


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        (["plan", "--preemption", ""], ["off", "report", "on"]),
        (["plan", "-o=t"], ["text"]),
        (["plan", "-f"], ["-f"]),
        (["plan", "--context", "-o", "j"], []),
        (["plan", "--unheard-of="], []),
        (["plan", "", "-", "="], []),
        (["why", ""], []),
        (["completion", "bash", ""], ["--help"]),
    ],
)
def test_what_is_offered(words, expected):
    assert list(offered(*words)) == expected
