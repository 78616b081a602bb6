"""A chart repository and an OCI registry on loopback, for the real Helm to pull from."""

import hashlib
import json
import subprocess
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MANIFEST = "application/vnd.oci.image.manifest.v1+json"


def package(folder, destination):
    subprocess.run(["helm", "package", folder, "-d", destination], check=True, capture_output=True)
    (archive,) = destination.glob("*.tgz")
    return archive


class ChartServer(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.host = f"127.0.0.1:{self.server_port}"
        self.url = f"http://{self.host}"
        self.files = {}
        self.requests = []
        self.authorization = None
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def publish(self, archive, name="app", version="1.0.0", *, at=None):
        """`at` is where the index says that the archive is."""
        chart = {"apiVersion": "v2", "name": name, "version": version}
        index = {"apiVersion": "v1", "entries": {name: [chart | {"urls": [at or "chart.tgz"]}]}}
        self.files["/index.yaml"] = json.dumps(index).encode()
        self.files["/chart.tgz"] = archive.read_bytes()

        def blob(content, media_type, kind="blobs"):
            digest = f"sha256:{hashlib.sha256(content).hexdigest()}"
            self.files[f"/v2/charts/{name}/{kind}/{digest}"] = content
            return {"mediaType": media_type, "digest": digest, "size": len(content)}

        manifest = {
            "schemaVersion": 2,
            "mediaType": MANIFEST,
            "config": blob(json.dumps(chart).encode(), "application/vnd.cncf.helm.config.v1+json"),
            "layers": [
                blob(archive.read_bytes(), "application/vnd.cncf.helm.chart.content.v1.tar+gzip")
            ],
        }
        content = self.files[f"/v2/charts/{name}/manifests/{version}"] = json.dumps(
            manifest
        ).encode()
        blob(content, MANIFEST, "manifests")


class _Handler(BaseHTTPRequestHandler):
    def do_HEAD(self):
        self.server.requests.append(self.path)
        allowed = self.server.authorization in (None, self.headers["Authorization"])
        content = self.server.files.get(self.path, b"") if allowed else b""
        self.send_response(200 if content else 404 if allowed else 401)
        self.send_header("Content-Type", MANIFEST if "/manifests/" in self.path else "text/plain")
        self.send_header("Content-Length", str(len(content)))
        self.send_header("Docker-Content-Digest", f"sha256:{hashlib.sha256(content).hexdigest()}")
        self.end_headers()
        return content

    def do_GET(self):
        self.wfile.write(self.do_HEAD())

    def log_message(self, *_):
        pass
