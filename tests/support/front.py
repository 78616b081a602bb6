"""What stands between a client and a real API server: TLS of another make, a throttle, a proxy."""

import base64
import ipaddress
import json
import select
import socket
import ssl
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing, contextmanager, suppress
from datetime import UTC, datetime, timedelta
from http.client import HTTPException, HTTPSConnection, parse_headers
from socketserver import StreamRequestHandler, ThreadingTCPServer
from urllib.parse import urlsplit

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.support.control_plane import LOOPBACK
from tests.support.git import QuietHandler, serving

PEM = serialization.Encoding.PEM
# Only a test's own proxy is asked for this name, and takes it for loopback.
INNER_NAME = "api.cluster.invalid"


def kubeconfig(path, server, user=None, name="own", **cluster):
    content = {
        "clusters": [{"name": name, "cluster": {"server": server, **cluster}}],
        "users": [{"name": name, "user": user or {"token": "none"}}],
        "contexts": [{"name": name, "context": {"cluster": name, "user": name}}],
        "current-context": name,
    }
    path.write_text(json.dumps(content))
    return path


def kubectl(config, path="/api/v1/namespaces/default"):
    command = ["kubectl", f"--kubeconfig={config}", "get", "--raw", path]
    return subprocess.run(command, capture_output=True, text=True, stdin=subprocess.DEVNULL)


class Certificate:
    """A CA, or with `hosts` a server's. `path` has the key beside it."""

    def __init__(self, path, issuer=None, *, hosts=(), key_identifiers=True, days=1):
        self.path, self.key = path.with_suffix(".pem"), ec.generate_private_key(ec.SECP256R1())
        self.name = x509.Name.from_rfc4514_string(f"CN={path.name}")
        issuer, public, now = issuer or self, self.key.public_key(), datetime.now(UTC)
        since, until = now - timedelta(days=2), now + timedelta(days=days)
        draft = x509.CertificateBuilder(
            issuer.name, self.name, public, x509.random_serial_number(), since, until
        )
        usage = x509.KeyUsage(True, *[False] * 4, not hosts, *[False] * 3)
        draft = draft.add_extension(usage, True)
        draft = draft.add_extension(x509.BasicConstraints(not hosts, None), True)
        if hosts:
            names = [
                x509.IPAddress(ipaddress.ip_address(h)) if h == LOOPBACK else x509.DNSName(h)
                for h in hosts
            ]
            draft = draft.add_extension(x509.SubjectAlternativeName(names), False)
        if key_identifiers:
            signer = x509.AuthorityKeyIdentifier.from_issuer_public_key(issuer.key.public_key())
            draft = draft.add_extension(signer, False)
            draft = draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(public), False)
        self.path.write_bytes(draft.sign(issuer.key, hashes.SHA256()).public_bytes(PEM))
        plain = serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
        path.with_suffix(".key").write_bytes(self.key.private_bytes(PEM, *plain))


class Plugin:
    """A credential plugin. It gives what `gives` was last told, and counts its runs."""

    VERSION = "client.authentication.k8s.io/v1"

    def __init__(self, folder, **status):
        self._answer, self._runs = folder / "answer", folder / "runs"
        self.gives(**status)
        program = f"open({str(self._runs)!r}, 'a').write('.')\n"
        program += f"print(open({str(self._answer)!r}).read())"
        command = {"command": sys.executable, "args": ["-Sc", program]}
        self.user = {"exec": {"apiVersion": self.VERSION, "interactiveMode": "Never", **command}}

    def gives(self, **status):
        answer = {"apiVersion": self.VERSION, "kind": "ExecCredential", "status": status}
        self._answer.write_text(json.dumps(answer))

    @property
    def runs(self):
        return len(self._runs.read_text())


class Front:
    """Passes requests on to a control plane, as `account` if they bear the token `accepted`.

    The API server refuses any other itself. A token that it revokes would work for ten seconds
    more, from its cache. The name in a client's certificate counts as its token.
    """

    def __init__(self, plane, certificate, authority):
        self.plane, self.account, self.accepted = plane, plane.token, "first"
        self.requests = []
        """Of each: the method, the path and the token."""
        self._certificate, self.authority = certificate, authority
        self._upstreams = set()
        self.throttle(0)

    def __enter__(self):
        front, own = self, self._certificate.path
        tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=self.authority.path)
        tls.verify_mode, tls.verify_flags = ssl.CERT_OPTIONAL, ssl.VERIFY_X509_PARTIAL_CHAIN
        tls.load_cert_chain(own, own.with_suffix(".key"))

        class Handler(QuietHandler):
            protocol_version = "HTTP/1.1"
            disable_nagle_algorithm = True

            def __init__(self, plain, *rest):
                with suppress(OSError, HTTPException), tls.wrap_socket(plain, True) as secure:
                    super().__init__(secure, *rest)

            def serve(self):
                front._serve(self)

        self._serving = serving(Handler)
        self.url = self._serving.__enter__().replace("http:", "https:")
        return self

    def __exit__(self, *error):
        self.cut_watches()
        self._serving.__exit__(*error)

    def kubeconfig(self, user=None, host=LOOPBACK, **cluster):
        """A field that is None is left out."""
        cluster = {"certificate-authority": str(self.authority.path), **cluster}
        cluster = {field: value for field, value in cluster.items() if value is not None}
        path, url = self.authority.path.with_name("config"), self.url.replace(LOOPBACK, host)
        return kubeconfig(path, url, user or {"token": self.accepted}, **cluster)

    def throttle(self, times, retry_after=0, status=429):
        """Refuses the next `times` requests for each path."""
        self._throttle = Counter(), times, retry_after, status

    def cut_watches(self):
        for upstream in [*self._upstreams]:
            with suppress(OSError):
                socket.socket.shutdown(upstream, socket.SHUT_RDWR)

    def _serve(self, request):
        body, path = request.body(), urlsplit(request.path).path
        token = request.headers.get("Authorization", "").partition(" ")[2]
        if certificate := request.connection.getpeercert():
            token = certificate["subject"][0][0][1]
        self.requests.append((request.command, path, token))
        asked, times, retry_after, status = self._throttle
        asked[path] += 1
        if asked[path] <= times:
            headers = {} if retry_after is None else {"Retry-After": retry_after}
            return request.answer(status, b"Too many requests, please try again later.", headers)
        headers = {
            "Authorization": f"Bearer {self.account if token == self.accepted else token}",
            "Content-Type": request.headers.get("Content-Type", "application/json"),
        }
        trust = ssl.create_default_context(cafile=self.plane.certificate)
        with closing(HTTPSConnection(urlsplit(self.plane.url).netloc, context=trust)) as api:
            api.request(request.command, request.path, body, headers)
            if "watch=true" in request.path:
                self._upstreams.add(api.sock)
            response = api.getresponse()
            request.send_response(response.status)
            request.send_header("Content-Type", "application/json")
            request.send_header("Transfer-Encoding", "chunked")
            request.end_headers()
            while chunk := response.read1():
                request.wfile.write(b"%x\r\n%s\r\n" % (len(chunk), chunk))
            return request.wfile.write(b"0\r\n\r\n")


@contextmanager
def proxy(certificate=None):
    """Speaks SOCKS5 and CONNECT, with a certificate over TLS, and leads only to loopback.

    Yields its address, and a list that gets the login and the host of each connection.
    """
    with ThreadingTCPServer((LOOPBACK, 0), _Tunnel) as server:
        server.daemon_threads, server.asked = True, []
        if certificate:
            tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            tls.load_cert_chain(certificate, certificate.with_suffix(".key"))
            server.socket = tls.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"{LOOPBACK}:{server.server_address[1]}", server.asked
        finally:
            server.shutdown()


class _Tunnel(StreamRequestHandler):
    def handle(self):
        login, host, port = self._socks() if self.rfile.read(1) == b"\5" else self._connect()
        self.server.asked.append((login, host))
        with suppress(OSError), socket.create_connection((LOOPBACK, port)) as far:
            other = {far: self.request, self.request: far}
            while data := (ready := select.select([*other], [], [])[0][0]).recv(65536):
                other[ready].sendall(data)

    def _counted(self):
        return self.rfile.read(self.rfile.read(1)[0])

    def _socks(self):
        login, with_password = "", 2 in self._counted()
        self.wfile.write(b"\5\2" if with_password else b"\5\0")
        if with_password:
            self.rfile.read(1)
            login = f"{self._counted().decode()}:{self._counted().decode()}"
            self.wfile.write(b"\1\0")
        by_name = self.rfile.read(4)[3] == 3
        host = self._counted().decode() if by_name else socket.inet_ntoa(self.rfile.read(4))
        port = int.from_bytes(self.rfile.read(2))
        self.wfile.write(b"\5\0\0\1" + bytes(6))
        return login, host, port

    def _connect(self):
        first, headers = self.rfile.readline().decode(), parse_headers(self.rfile)
        login = base64.b64decode(headers.get("Proxy-Authorization", "").removeprefix("Basic "))
        host, _, port = first.split()[1].rpartition(":")
        self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
        return login.decode(), host, int(port)


def front_of(plane, folder):
    """With both of the oddities that Go accepts and some Python refuses."""
    authority = Certificate(folder / "intermediate", Certificate(folder / "root"))
    hosts = (LOOPBACK, INNER_NAME)
    own = Certificate(folder / "server", authority, hosts=hosts, key_identifiers=False)
    return Front(plane, own, authority)


@contextmanager
def identity_provider(certificate):
    """Gives the token "first" for the refresh token "good", and for any other an OAuth error.

    Yields a function that makes a user with an expired token, and a list that gets each path.
    """
    asked = []

    class Handler(QuietHandler):
        def serve(self):
            asked.append(self.path)
            status, answer = 200, {"token_endpoint": f"{url}/token"}
            if b"refresh_token=good" in self.body():
                answer = {"id_token": "first", "access_token": "unused", "refresh_token": "good"}
            elif self.path == "/token":
                status, answer = 400, {"error": "invalid_grant"}
            self.answer(status, json.dumps(answer).encode(), {"Content-Type": "application/json"})

    def user(**settings):
        claims = base64.urlsafe_b64encode(b'{"exp": 100}').decode()
        config = {"idp-issuer-url": url, "client-id": "own", "client-secret": "own"}
        config |= {"id-token": f"e30.{claims}.e30", "refresh-token": "good", **settings}
        return {"auth-provider": {"name": "oidc", "config": config}}

    with serving(Handler, certificate) as url:
        yield user, asked
