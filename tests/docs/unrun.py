"""The manual's commands that the test cannot run: why not, and what is checked in their place."""

import argparse
import re
import shlex
import subprocess

from tests.support.berth import BINARY, ROOT
from tests.support.control_plane import run
from tests.support.helm import CHART


def is_read(variable):
    found = ["git", "-C", ROOT, "grep", "-qw", variable, "--", ":!*.md", ":!tests/docs"]
    return subprocess.run(found).returncode == 0


def has_targets(words, _shell):
    run("make", "--dry-run", "-C", ROOT, *words[words.index("make") + 1 :])
    for variable in re.findall(r"\b([A-Z_]+)=", " ".join(words)):
        assert re.search(rf"\b{variable}\b", (ROOT / "Makefile").read_text()), (
            f"make ignores {variable}"
        )


def selects_tests(words, _shell):
    parser = argparse.ArgumentParser()
    parser.add_argument("-k", default="")
    parser.add_argument("paths", nargs="+")
    given, unknown = parser.parse_known_args(words[3:])
    assert not unknown, f"teach unrun.py {unknown}"
    for path in (ROOT / each for each in given.paths):
        files = [*path.glob("test_*.py")] if path.is_dir() else [path]
        name = rf"(?i)(def|class) test\w*{given.k}"
        assert any(re.search(name, file.read_text()) for file in files), "it selects no test"


def selects_unit_tests(words, _shell):
    arguments = [BINARY.parent if word.startswith("build") else word for word in words[1:]]
    is_built = (BINARY.parent / "tests/unit").is_dir()
    assert "Test  " in run("ctest", "--show-only", *arguments) or not is_built


def has_module(words, _shell):
    source = (ROOT / f"{words[2].replace('.', '/')}.py").read_text()
    assert all(f'"{word}"' in source for word in words[3:] if word.startswith("-"))


def has_program(words, _shell):
    """Built as build/KIND/DIRECTORY/NAME, or else a script."""
    if built := re.fullmatch(r"build/\w+/(.+)/(\w+)", words[0]):
        assert f"add_executable({built[2]}" in (ROOT / built[1] / "CMakeLists.txt").read_text()
    else:
        source = (ROOT / words[0]).read_text()
        assert all(word in source for word in words[1:] if re.fullmatch("[-a-z]+", word))


def has_flags(words, shell):
    assert "Usage:" in shell.output_of(shlex.join([*words, "--help"]))  # an unknown flag fails


def forwards_the_port_of_ui(words, shell):
    assert words[2].split(":", 1)[1] in shell.output_of("berth ui --help")


def names_what_is_built(words, _shell):
    for path in re.findall(r"build/[\w.-]+", " ".join(words)):
        assert path in (ROOT / "Makefile").read_text()
    assert "build" not in words or (ROOT / "Dockerfile").exists()


def names_the_package(words, _shell):
    version = re.search(r"appVersion: (.*)", (CHART / "Chart.yaml").read_text())[1]
    assert re.fullmatch(rf"berth|\S*/berth_{re.escape(version)}_\w+\.deb", words[-1])


UNRUN = [
    (r"sudo apt (install|remove) ", "changes the machine", names_the_package),
    (r"(sudo )?make\b", "takes minutes, or changes the machine", has_targets),
    (r"\S*python3 -m pytest", "is a suite of its own", selects_tests),
    (r"ctest", "is a suite of its own", selects_unit_tests),
    (r"\S*python3 -m bench\.", "takes minutes", has_module),
    (r"\S*python3 -m tests\.", "rewrites files of the checkout", has_module),
    (r"ssh -L ", "needs another machine", forwards_the_port_of_ui),
    (r"build/(sim|fuzz)/", "needs a build of its own", has_program),
    (r"tests/rig/|scripts/|\.ci/", "runs beside this test, or beneath it", has_program),
    (r"kubectl .*\b(port-forward|logs) ", "needs a real kubelet", has_flags),
    (r"(skopeo|docker|ctr) ", "needs a registry or a container runtime", names_what_is_built),
]


def check_of(words):
    """None for a command that is not listed."""
    return next((check for start, _, check in UNRUN if re.match(start, " ".join(words))), None)
