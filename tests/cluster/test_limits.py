"""Clients and tenants that ask too much of a running scheduler."""

import json
import socket
import ssl
from contextlib import ExitStack

import pytest

from tests.support import Scheduler, node, pod, wait_until, webhook
from tests.support.berth import capped

FILES = 320
CONNECTIONS = FILES // 5
MIB = 1 << 20


@pytest.fixture
def berth(cluster):
    flags = ["--leader-elect=false", "--webhook-listen", webhook.free_address()]
    wrapper = ["prlimit", f"--nofile={FILES}", *capped(300, 20)]
    webhook.install_webhook(cluster.api, flags[-1])
    with Scheduler(cluster.kubeconfig, *flags, wrapper=wrapper) as started:
        webhook.wait_routing(cluster.api)
        yield started


@pytest.fixture
def connect():
    def connect(address, tls=False):
        host, port = address.split(":")
        made = stack.enter_context(socket.create_connection((host, int(port)), timeout=30))
        if not tls:
            return made
        context = ssl.create_default_context()
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
        return stack.enter_context(context.wrap_socket(made))

    with ExitStack() as stack:
        yield connect


def is_closed(connection):
    connection.setblocking(False)
    try:
        return not connection.recv(1)
    except (BlockingIOError, ssl.SSLWantReadError):
        return False
    except OSError:
        return True


def hook_address(berth):
    return berth.wait_log("serving the webhook")["address"]


@pytest.mark.parametrize("is_hook", [False, True], ids=["metrics", "webhook"])
def test_idle_clients_give_way_to_a_new_one(api, berth, connect, is_hook):
    idle = [connect(hook_address(berth) if is_hook else berth.address) for _ in range(2 * FILES)]
    wait_until(lambda: all(map(is_closed, idle[:-CONNECTIONS])))
    assert not any(map(is_closed, idle[-CONNECTIONS // 2 :]))
    assert berth.get("/healthz")[0] == 200 and webhook.is_routing(api)


def test_bodies_that_never_end_share_a_bound_on_memory(api, berth, connect):
    unfinished = f"POST /pods HTTP/1.1\r\nContent-Length: {7 * MIB}\r\n\r\n".encode() + bytes(
        6 * MIB
    )
    clients = [connect(hook_address(berth), tls=True) for _ in range(24)]
    for client in clients:
        client.sendall(unfinished)
    wait_until(lambda: sum(not is_closed(client) for client in clients) == 128 // 6)
    assert webhook.is_routing(api)


def test_requests_that_are_too_large(berth, connect):
    heads = {f"X: {'x' * 17000}": b" 400 ", f"Content-Length: {7 * MIB + 1}": b" 413 "}
    for head, status in heads.items():
        client = connect(hook_address(berth), tls=True)
        client.sendall(f"POST /pods HTTP/1.1\r\n{head}\r\n\r\n".encode())
        assert status in client.recv(100)


def test_a_client_that_only_asks_and_never_reads_is_cut_off(berth, connect):
    client = connect(berth.address)
    with pytest.raises(ConnectionError):
        for _ in range(100):
            client.sendall(b"GET /metrics HTTP/1.1\r\n\r\n" * 40000)
    assert berth.get("/healthz")[0] == 200


def test_a_queue_name_stays_text(api, berth):
    name = 'a"} 1\nforged_total{b="\\'
    asking = pod("p", annotations={"yunikorn.apache.org/queue": name})
    api.create_all([node("n"), asking])
    wait_until(lambda: api.get("Pod", "p")["status"].get("conditions"))
    assert not any(series.startswith("forged") for series in berth.metrics())
    assert all(json.loads(line) for line in berth.log_text().splitlines())
