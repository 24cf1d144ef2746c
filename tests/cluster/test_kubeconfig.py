"""Connecting as kubectl does."""

import base64
import json
import select
import shutil
import socket
import socketserver
import sys
import threading
from contextlib import suppress

import pytest
import yaml

from tests.cluster.access import account, scheduler_account
from tests.support import node, pod, run_berth, wait_until

EXEC_API = "client.authentication.k8s.io/v1"

# Notes each run, and prints the status that the test has left beside it.
PLUGIN = f"""#!{sys.executable}
import json, os, pathlib, sys, time
here = pathlib.Path(__file__).parent
info = json.loads(os.environ["KUBERNETES_EXEC_INFO"])
status = json.loads((here / "status.json").read_text())
with open(here / "runs", "a") as runs:
    print(json.dumps([sys.argv[1:], os.environ.get("PROFILE"), info]), file=runs)
if not status:
    sys.exit("the login has expired")
if lifetime := status.pop("lifetime", None):
    status["expirationTimestamp"] = time.strftime("%FT%TZ", time.gmtime(time.time() + lifetime))
print(json.dumps(dict(apiVersion=info["apiVersion"], kind="ExecCredential", status=status)))
"""


class Plugin:
    def __init__(self, directory):
        directory.mkdir()
        self.path = directory / "login"
        self.path.write_text(PLUGIN)
        self.path.chmod(0o755)

    def gives(self, **status):
        """With no status it fails."""
        draft = self.path.with_name("draft")
        draft.write_text(json.dumps(status))
        draft.replace(self.path.with_name("status.json"))

    def user(self, **fields):
        usual = {"apiVersion": EXEC_API, "command": str(self.path), "interactiveMode": "Never"}
        return {"exec": usual | fields}

    def runs(self):
        return [json.loads(line) for line in self.path.with_name("runs").read_text().splitlines()]


@pytest.fixture
def plugin(tmp_path):
    return Plugin(tmp_path / "bin")


@pytest.fixture
def config(cluster, api, tmp_path):
    """Writes a kubeconfig that works, but for the changes. None removes a cluster's field."""
    api.create_all([node("a"), pod("waiting")])

    def write(changes=None, user=None, name="config", **top):
        fields = {"server": cluster.server, "certificate-authority": str(cluster.ca)}
        fields = {k: v for k, v in (fields | (changes or {})).items() if v is not None}
        whole = {
            "clusters": [{"name": "here", "cluster": fields}],
            "users": [{"name": "me", "user": user or {"token": cluster.token}}],
            "contexts": [{"name": "work", "context": {"cluster": "here", "user": "me"}}],
            "current-context": "work",
        }
        path = tmp_path / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(yaml.safe_dump(whole | top))
        return path

    return write


@pytest.fixture
def closed_port():
    """The URL of a port that is ours and does not listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"https://127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def proxy(cluster):
    """A CONNECT proxy that leads to the API server, whatever it is asked for."""

    class Tunnel(socketserver.StreamRequestHandler):
        def handle(self):
            lines = iter(lambda: self.rfile.readline().decode().strip(), "")
            server.requests.append(list(lines))
            port = int(cluster.server.rsplit(":", 1)[1])
            with socket.create_connection(("127.0.0.1", port)) as far, suppress(ConnectionError):
                self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
                other = {self.request: far, far: self.request}
                while data := (end := select.select(list(other), [], [])[0][0]).recv(65536):
                    other[end].sendall(data)

    class Server(socketserver.ThreadingTCPServer):
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Tunnel) as server:
        server.requests = []
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield server
        server.shutdown()


def why(path, *args, **more):
    return run_berth("why", "-o", "json", *(["--kubeconfig", path] if path else []), *args, **more)


def assert_works(result):
    assert result.json()["pods"][0]["feasibleNodes"] == ["a"]
    assert (result.returncode, result.stderr) == (0, "")


def assert_fails(result, *words):
    assert (result.returncode, result.stdout) == (2, "")
    (line,) = result.stderr.splitlines()
    for word in words:
        assert word in line


def test_where_the_kubeconfig_is_looked_for(config, closed_port, tmp_path):
    good, bad = config(name=".kube/config"), config({"server": closed_port})
    assert_works(why(None, env={"HOME": tmp_path}))
    assert_works(why(None, env={"HOME": tmp_path, "KUBECONFIG": ""}))
    assert_fails(why(None, env={"HOME": tmp_path, "KUBECONFIG": bad}), closed_port)
    assert_works(why(good, env={"KUBECONFIG": bad}))
    assert_fails(why(None), "no kubeconfig", "-f")
    assert_fails(why(tmp_path / "absent"), "absent")


def test_a_list_is_merged_and_the_first_to_define_a_name_wins(config, closed_port, tmp_path):
    (tmp_path / "empty").touch()
    files = [
        tmp_path / "absent",
        "",
        tmp_path / "empty",
        config(name="clusters", users=None, contexts=[], **{"current-context": ""}),
        config({"server": closed_port}, name="users"),
        config({"server": closed_port}, {"token": "wrong"}, "last", **{"current-context": "other"}),
    ]
    assert_works(why(None, env={"KUBECONFIG": ":".join(map(str, files))}))


def test_contexts(config):
    context = {"cluster": "here", "user": "me", "namespace": "team"}
    contexts = [
        {"name": "work", "context": context | {"cluster": "retired"}},
        {"name": "lab", "context": context},
    ]
    path = config(contexts=contexts)
    assert_works(why(path, "--context", "lab"))
    assert_fails(why(path), "cluster", "retired")
    assert_fails(why(path, "--context", "lap"), "context", "lap", "lab")
    assert_fails(why(config(name="unset", **{"current-context": ""})), "--context")

    draft = pod("draft")
    del draft["metadata"]["namespace"]
    answer = why(path, "--context", "lab", "--live", "-f", "-", stdin=[draft]).json()
    assert {p["name"]: p["namespace"] for p in answer["pods"]}["draft"] == "team"


@pytest.mark.parametrize(
    "user",
    [
        {"client-certificate": "admin.crt", "client-key": "./admin.key"},
        {"tokenFile": "admin.token"},
    ],
    ids=["certificate", "token file"],
)
def test_paths_are_relative_to_the_file_that_holds_them(cluster, config, tmp_path, user):
    config({"certificate-authority": "../users/ca.crt"}, name="clusters/config", users=[])
    config(user=user, name="users/config", clusters=[])
    for name in ("ca.crt", "admin.crt", "admin.key", "admin.token"):
        shutil.copy(cluster.dir / name, tmp_path / "users")
    assert_works(why(None, env={"KUBECONFIG": "clusters/config:users/config"}, cwd=tmp_path))


def test_an_embedded_certificate(cluster, config, tmp_path):
    assert_works(why(cluster.write_kubeconfig(tmp_path / "embedded")))


def test_tls_server_name(config):
    assert_works(why(config({"tls-server-name": "kubernetes.default.svc"})))
    assert_fails(why(config({"tls-server-name": "other.invalid"})), "other.invalid")


def test_the_server_is_verified_unless_told_otherwise(cluster, config):
    assert_fails(why(config({"certificate-authority": None})), "certificate")
    wrong = str(cluster.dir / "admin.crt")
    assert_fails(why(config({"certificate-authority": wrong})), cluster.server, "certificate")
    insecure = {"certificate-authority": None, "insecure-skip-tls-verify": True}
    assert_works(why(config(insecure | {"tls-server-name": "other.invalid"})))


def test_a_wrong_token_is_not_shown(config):
    result = why(config(user={"token": "not-the-secret"}))
    assert_fails(result, "Unauthorized")
    assert "not-the-secret" not in result.stderr


@pytest.mark.parametrize("name", [None, "kubernetes.default.svc"])
def test_proxy_url(config, proxy, closed_port, name):
    url = f"http://me:word@127.0.0.1:{proxy.server_address[1]}"
    assert_works(why(config({"server": closed_port, "proxy-url": url, "tls-server-name": name})))
    target = closed_port.removeprefix("https://")
    assert {head[0] for head in proxy.requests} == {f"CONNECT {target} HTTP/1.1"}
    assert (
        f"Proxy-Authorization: Basic {base64.b64encode(b'me:word').decode()}" in proxy.requests[0]
    )


def test_a_proxy_that_is_down_is_named(config, closed_port):
    address = closed_port.removeprefix("https://")
    result = why(config({"proxy-url": f"http://me:hidden@{address}"}))
    assert_fails(result, "proxy", address.split(":")[1])
    assert "hidden" not in result.stderr


@pytest.mark.parametrize("version", [EXEC_API, f"{EXEC_API}beta1"])
def test_a_plugin_is_run_once_with_what_it_was_promised(cluster, config, plugin, version):
    plugin.gives(token=cluster.token, lifetime=900)
    fields = {"args": ["get-token", "two words"], "env": [{"name": "PROFILE", "value": "lab"}]}
    user = plugin.user(apiVersion=version, provideClusterInfo=True, **fields)
    assert_works(why(config(user=user), env={"PROFILE": "inherited"}))

    ((args, profile, info),) = plugin.runs()
    assert (args, profile) == (["get-token", "two words"], "lab")
    assert (info["apiVersion"], info["spec"]["interactive"]) == (version, False)
    assert info["spec"]["cluster"]["server"] == cluster.server
    authority = base64.b64decode(info["spec"]["cluster"]["certificate-authority-data"])
    assert authority.strip() == cluster.ca.read_bytes().strip()


def test_a_plugin_can_give_a_certificate(cluster, config, plugin):
    certificate, key = ((cluster.dir / f"admin.{end}").read_text() for end in ("crt", "key"))
    plugin.gives(clientCertificateData=certificate, clientKeyData=key)
    assert_works(why(config(user=plugin.user())))


def test_a_plugin_is_found_beside_the_file_or_on_the_path(cluster, config, plugin):
    plugin.gives(token=cluster.token)
    assert_works(why(config(user=plugin.user(command="bin/login"))))
    assert_works(why(config(user=plugin.user(command="login")), env={"PATH": plugin.path.parent}))


def test_a_plugin_that_fails(config, plugin):
    plugin.gives()
    result = why(config(user=plugin.user()))
    assert result.returncode == 2
    its_own, ours = result.stderr.splitlines()
    assert its_own == "the login has expired"
    assert str(plugin.path) in ours

    plugin.gives(lifetime=900)
    assert_fails(why(config(user=plugin.user())), str(plugin.path), "token")


def test_a_missing_plugin_brings_its_hint(config, plugin):
    user = plugin.user(command="no-such-login", installHint="Install it from the wiki.")
    assert_fails(why(config(user=user)), "no-such-login", "Install it from the wiki.")


def token_in(kubeconfig):
    return yaml.safe_load(kubeconfig.read_text())["users"][0]["user"]["token"]


def test_the_scheduler_reruns_a_plugin_on_expiry_and_outlives_its_failure(
    cluster, api, config, plugin, scheduler
):
    plugin.gives(token=cluster.token, lifetime=2)
    berth = scheduler(kubeconfig=config(user=plugin.user()))
    api.wait_bound("waiting")
    runs = len(plugin.runs())
    wait_until(lambda: len(plugin.runs()) > runs, "the lease's renewal to need a new token")

    plugin.gives()
    wait_until(lambda: "the login has expired" in berth.log_text())
    api.create(pod("later"))
    plugin.gives(token=cluster.token, lifetime=900)
    api.wait_bound("later")
    assert cluster.token not in berth.log_text()


def test_the_scheduler_reruns_a_plugin_whose_token_is_refused(
    cluster, api, config, plugin, scheduler
):
    plugin.gives(token="revoked", lifetime=900)
    berth = scheduler("--leader-elect=false", kubeconfig=config(user=plugin.user()), ready=False)
    wait_until(lambda: "Unauthorized" in berth.log_text())
    plugin.gives(token=cluster.token)
    api.wait_bound("waiting")


def test_the_scheduler_rereads_a_token_file(cluster, api, config, scheduler, tmp_path):
    token = tmp_path / "token"
    token.write_text(token_in(account(cluster, tmp_path / "reader", "reader", ["list", "watch"])))
    berth = scheduler("--leader-elect=false", kubeconfig=config(user={"tokenFile": str(token)}))
    berth.wait_log("a write failed")
    token.write_text(token_in(scheduler_account(cluster, tmp_path / "writer")))
    api.wait_bound("waiting")
