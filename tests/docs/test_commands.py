"""Runs each page's commands in order, and checks the output that it shows. See manual.py."""

import re
import shlex
import signal
from contextlib import closing
from urllib.request import ProxyHandler, build_opener

import pytest

from tests.docs import unrun
from tests.docs.manual import PAGES, commands, is_shown_by
from tests.docs.shell import Shell
from tests.docs.site import APISERVER_FLAGS, NAMESPACE, NODE, Site
from tests.support import ControlPlane, wait_until
from tests.support.berth import ROOT, Operator, Scheduler
from tests.support.host import Host
from tests.support.nvidia import Nvidia

RUNNABLE = {"berth", "build/berth", "kubectl", "helm", "promtool", "curl", "source", "man", "ldd"}
RUNNABLE |= {"sed", "head", "grep"}
PLACEHOLDERS = {"NODE": NODE, "NAME": "default", "REGISTRY": "registry.invalid", "NEW": "0.2.0"}
PLACEHOLDERS |= {"DIR": "directory", "COMMAND": "plan"}
REST_API = "localhost:9080"
DAEMONS = {"scheduler": Scheduler, "operator": Operator}
NAMED = set()  # commands that running text only names, and that are known to exist
# One replica of each, and all agents at once, so that the pages' upgrades are quick.
INSTALL = (
    f"helm upgrade --install berth deploy/chart -n {NAMESPACE} --set scheduler.replicas=1,"
    "operator.replicas=1,fleet.upgradePolicy.maxUnavailable=100,fleet.sharing.enabled=true"
)


@pytest.fixture(scope="module")
def site():
    options = {"controllers": True, "kube_scheduler": True, "apiserver_flags": APISERVER_FLAGS}
    with ControlPlane(**options) as cluster, closing(Site(cluster)) as site:
        yield site


@pytest.fixture
def shell(site, tmp_path):
    shell = Shell(tmp_path, site.step)
    shell.env["KUBECONFIG"] = str(site.cluster.kubeconfig)
    shell.env["KUBECACHEDIR"] = str(site.cluster.dir / "kubectl")
    return shell


def installs(path):
    return any(re.match(r"helm install \S+ ", each.text) for each in commands(path.read_text()))


def prepare(site, shell, path):
    """berth is installed, unless the page does that itself."""
    if installs(path) and site.schedulers():
        shell.output_of(f"helm uninstall berth -n {NAMESPACE}")
    if not installs(path) and site.schedulers() != 1:
        shell.output_of(INSTALL)
        shell.output_of("kubectl wait gpufleet/default --for=condition=Ready --timeout=1m")


def fill_in(text, site, shell):
    """Puts in what the reader would."""
    text = re.sub(r"\b[A-Z]+\b", lambda word: PLACEHOLDERS.get(word[0], word[0]), text)
    text = text.replace("/usr/share/berth/", "").replace(" bin/", " ~/bin/")
    if text == "man berth":
        return f"mkdir -p ~/man/man1 && berth man >~/man/man1/berth.1 && MANPATH=~/man {text}"
    if text.startswith("source") and "zsh" in text:
        return f"zsh -fec {shlex.quote(f'autoload compinit; compinit -uD; {text}')}"
    if text.startswith("curl"):
        assert REST_API in text, "the test reaches nothing else"
        return text.replace(REST_API, wait_until(site.leader).rest_address)
    if "agent --inspect" in text:
        Nvidia(Host(shell.home / "host"), 2).install()
        return text.replace("--inspect", "--inspect --host-root ~/host")
    return text


def run_daemon(words, site):
    with DAEMONS[words[1]](site.cluster.kubeconfig, *words[2:]) as daemon:
        daemon.wait_ready()


def run_until_interrupted(text, shell):
    with shell.started(f"exec {text}") as process:
        wait_until(lambda: "\n" in process.stdout or process.status is not None)
        for url in re.findall(r"^http://127\.0\.0\.1:\d+/", process.stdout):
            assert build_opener(ProxyHandler({})).open(url, timeout=30).status == 200
        process.popen.send_signal(signal.SIGINT)
    assert process.status == 0, process.stderr
    return process


def run(command, site, shell):
    text = fill_in(command.text, site, shell)
    words = shlex.split(re.sub(r"^(kubectl |build/)berth", "berth", text))
    is_berth = words[0] == "berth"
    if command.is_inline and re.fullmatch(r"[-a-z]+( [a-z][-a-z]*)+", text):
        if text not in NAMED:
            shell.output_of(f"{text} --help")
        NAMED.add(text)
    elif is_berth and words[1] in DAEMONS and not {"--help", "--print-rights"} & set(words):
        run_daemon(words, site)
    else:
        stays = is_berth and (words[1] == "ui" or "--watch" in words) and "--help" not in words
        done = run_until_interrupted(text, shell) if stays else shell.run(text)
        said = done.stdout or done.stderr
        if set(command.shown) - {"...", ""}:
            assert is_shown_by(command.shown, said), f"it printed:\n{said}"
        else:
            has_findings = is_berth and done.status == 1 and done.stdout
            assert done.status == 0 or has_findings, f"it exited {done.status}:\n{done.stderr}"


def check(command, site, shell):
    for variable in re.findall(r"\b(BERTH\w*)=", command.text):
        assert unrun.is_read(variable), f"nothing reads {variable}"
    stages = command.stages()
    if any(map(unrun.check_of, stages)):
        assert not command.shown, "its output cannot be checked"
        for words in stages:
            assert unrun.check_of(words), f"{words[0]} is not listed in unrun.py"
            unrun.check_of(words)(words, shell)
    else:
        strangers = {words[0] for words in stages} - RUNNABLE
        assert not strangers, (
            "list it in unrun.py, or fence it with its language if it is no command"
        )
        run(command, site, shell)


# Any order works. In this one, berth is installed least often.
IN_ORDER = [path for path in PAGES if commands(path.read_text())]
IN_ORDER.sort(key=lambda path: path.name != "install.md")


@pytest.mark.parametrize("path", IN_ORDER, ids=lambda path: str(path.relative_to(ROOT)))
def test_page(site, shell, path):
    failures = []
    prepare(site, shell, path)
    for command in commands(path.read_text()):
        try:
            check(command, site, shell)
        except (AssertionError, OSError, ValueError) as error:
            failures.append(f"{path.name}:{command.line}: `{command.text}`: {error}")
    assert not failures, "\n\n".join(failures)
