"""What YuniKorn's admission controller does to a new pod, on loopback."""

import base64
import json
import ssl
from collections.abc import Iterator
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

from .control_plane import ControlPlane
from .objects import Object
from .webhook import CONFIGURATION

STAMP = "yunikorn.apache.org/user.info"
_NAME = "yunikorn-admission-controller-mutations"


def _judge(request: Object, bypassed: str) -> Object:
    if STAMP in request["object"]["metadata"].get("annotations", {}):
        return {"allowed": False, "status": {"message": "not allowed to set user annotation"}}
    if request["namespace"] == bypassed:
        return {"allowed": True}
    user = {"user": request["userInfo"]["username"], "groups": request["userInfo"]["groups"]}
    stamp = json.dumps(user, separators=(",", ":"))
    patch = [
        {"op": "add", "path": "/metadata/annotations", "value": {STAMP: stamp}},
        {"op": "add", "path": "/spec/schedulerName", "value": "yunikorn"},
    ]
    encoded = base64.b64encode(json.dumps(patch).encode()).decode()
    return {"allowed": True, "patchType": "JSONPatch", "patch": encoded}


def _configuration(cluster: ControlPlane, port: int, labels: Object) -> Object:
    bundle = base64.b64encode(cluster.ca.read_bytes()).decode()
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    hook = {
        "name": "admission-webhook.yunikorn.mutate-pods",
        "clientConfig": {"url": f"https://127.0.0.1:{port}/mutate", "caBundle": bundle},
        "admissionReviewVersions": ["v1"],
        "sideEffects": "None",
        "objectSelector": {"matchLabels": labels},
        "rules": [rule | {"operations": ["CREATE"]}],
    }
    head = {"apiVersion": "admissionregistration.k8s.io/v1", "kind": CONFIGURATION}
    return head | {"metadata": {"name": _NAME}, "webhooks": [hook]}


@contextmanager
def admission_controller(cluster: ControlPlane, labels: Object, bypassed: str) -> Iterator[None]:
    """Sees the pods with these labels, after a moment. Leaves those of one namespace unchanged."""

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self) -> None:
            review = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            request = review.pop("request")
            review["response"] = _judge(request, bypassed) | {"uid": request["uid"]}
            body = json.dumps(review).encode()
            self.send_response(200)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(cluster.dir / "apiserver.crt", cluster.dir / "apiserver.key")
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = tls.wrap_socket(server.socket, server_side=True)
        cluster.api.create(_configuration(cluster, server.server_port, labels))
        Thread(target=server.serve_forever).start()
        try:
            yield
        finally:
            server.shutdown()
            cluster.api.delete(CONFIGURATION, _NAME)
