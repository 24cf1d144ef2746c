"""No token, key or password reaches a log or an error, at the most verbose level."""

import base64
import json
import socket
import ssl
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
import yaml

from tests.support import node, pod, run_berth, wait_until, webhook
from tests.support.berth import Agent, Operator, Scheduler

SECRET = "pLaNtEd0sEcReT0vAlUe"
TOKEN = f"eyJhbGciOiJSUzI1NiJ9.{SECRET}.signature"
KEY = f"-----BEGIN PRIVATE KEY-----\n{SECRET}\n-----END PRIVATE KEY-----\n"
DEBUG = ("--log-level", "debug")


def encoded(text):
    return base64.b64encode(text.encode()).decode()


def assert_hidden(output, *secrets):
    """A part is as bad as the whole, and so is its base64."""
    for secret in secrets:
        for form in (secret, encoded(secret)):
            for start in range(max(len(form) - 16, 1)):
                assert form[start : start + 16] not in output


def printing(output):
    command = {"command": "/bin/echo", "args": [output], "interactiveMode": "Never"}
    return {"exec": {"apiVersion": "client.authentication.k8s.io/v1", **command}}


@pytest.fixture
def config(shared_cluster, tmp_path):
    def write(user, fields=()):
        server = {"server": shared_cluster.server, "certificate-authority": str(shared_cluster.ca)}
        whole = {
            "clusters": [{"name": "here", "cluster": server | dict(fields)}],
            "users": [{"name": "me", "user": user}],
            "contexts": [{"name": "work", "context": {"cluster": "here", "user": "me"}}],
            "current-context": "work",
        }
        (tmp_path / "config").write_text(yaml.safe_dump(whole))
        return tmp_path / "config"

    return write


@pytest.fixture
def closed():
    """The address of a port that is ours and does not listen."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"127.0.0.1:{held.getsockname()[1]}"


@pytest.fixture
def gateway(shared_cluster):
    """The URL of a server whose error page repeats the request."""

    class Repeater(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(502)
            self.end_headers()
            self.wfile.write(f"no backend for {self.headers['Authorization']}".encode())

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(*(shared_cluster.dir / f"apiserver.{end}" for end in ("crt", "key")))
    with ThreadingHTTPServer(("127.0.0.1", 0), Repeater) as server:
        server.socket = tls.wrap_socket(server.socket, True, do_handshake_on_connect=False)
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"https://127.0.0.1:{server.server_address[1]}"
        server.shutdown()


def assert_fails_discreetly(kubeconfig, cause, env=None):
    result = run_berth("why", "--kubeconfig", kubeconfig, env=env)
    assert result.returncode == 2 and cause in result.stderr
    assert_hidden(result.stdout + result.stderr, SECRET, TOKEN, KEY)


CERTIFICATE = {"client-certificate-data": encoded("-----BEGIN CERTIFICATE-----")}
USERS = {
    "refused token": ({"token": TOKEN}, "Unauthorized"),
    "token with a line end": ({"token": f"{TOKEN}\n{TOKEN}"}, "line end"),
    "token for its path": ({"tokenFile": TOKEN}, "takes a path"),
    "damaged key": (CERTIFICATE | {"client-key-data": encoded(KEY)}, "could not load"),
    "key not in base64": (CERTIFICATE | {"client-key-data": KEY}, "base64"),
    "key for its path": (CERTIFICATE | {"client-key": KEY}, "takes a path"),
    "encoded key for its path": (CERTIFICATE | {"client-key": encoded(KEY)}, "takes a path"),
    "password": ({"username": "me", "password": SECRET}, "not supported"),
    "plugin's bare token": (printing(TOKEN), "ExecCredential"),
    "plugin's lone key": (printing(json.dumps({"status": {"clientKeyData": KEY}})), "neither"),
}


@pytest.mark.parametrize(("user", "cause"), USERS.values(), ids=USERS)
def test_credentials_that_fail(config, user, cause):
    assert_fails_discreetly(config(user), cause)


def test_a_kubeconfig_that_is_none(config):
    path = config({"token": TOKEN})
    text = path.read_text()
    assert_fails_discreetly(text, "takes a path")
    for damaged, cause in [(text.replace(TOKEN, f'"{TOKEN}'), "bad YAML"), (TOKEN, "not a kube")]:
        path.write_text(damaged)
        assert_fails_discreetly(path, cause)


@pytest.mark.parametrize(
    ("field", "url", "cause"),
    [
        ("server", "https://me:{secret}@{closed}", "connect"),
        ("server", "htps://me:{secret}@{closed}", "not an https URL"),
        ("proxy-url", "http://me:{secret}@{closed}", "connect"),
        ("proxy-url", "htp://me:{secret}@{closed}", "proxy's URL"),
        ("proxy-url", "http://me:{secret} @{closed}", "proxy's URL"),
    ],
)
def test_a_password_in_a_url(config, closed, field, url, cause):
    fields = {field: url.format(secret=SECRET, closed=closed)}
    assert_fails_discreetly(config({"token": TOKEN}, fields), cause)


def test_daemons_behind_a_gateway_that_repeats_them(config, gateway, tmp_path):
    path = config({"token": TOKEN}, {"server": gateway.replace("//", f"//me:{SECRET}@")})
    assert_fails_discreetly(path, "no backend for Bearer (the token)")
    on_node = ("--host-root", tmp_path, "--node-name", "n", "--roles", "labeller")
    with ExitStack() as stack:
        for kind, flags in [(Scheduler, ()), (Operator, ()), (Agent, on_node)]:
            daemon = stack.enter_context(kind(path, *DEBUG, *flags))
            wait_until(lambda daemon=daemon: "no backend" in daemon.log_text())
            pages = daemon.get("/readyz")[1] + daemon.get("/metrics")[1]
            assert_hidden(daemon.log_text() + pages, SECRET, TOKEN)


def test_a_scheduler_at_work_with_its_webhook(cluster, api, scheduler):
    address = webhook.free_address()
    berth = scheduler(*DEBUG, "--webhook-listen", address, ready=False)
    webhook.install_webhook(api, address)
    webhook.wait_routing(api)
    work = pod("work", gpus=1)
    work["spec"]["containers"][0]["env"] = [{"name": "API_KEY", "value": SECRET}]
    api.create_all([node("a", gpus=1), work])
    api.wait_bound("work")

    stored = api.get("Secret", "berth-webhook", "kube-system")["data"]
    keys = [base64.b64decode(text).decode() for name, text in stored.items() if "key" in name]
    assert any(keys)
    assert_hidden(berth.log_text(), SECRET, cluster.token, *filter(None, keys))
