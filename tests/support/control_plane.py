"""A real control plane on loopback, so that Kubernetes itself says where a pod may run.

There is no kubelet: pods are bound but never start, and one with a grace period never goes away.
"""

import json
import secrets
import shutil
import socket
import ssl
import subprocess
import time
from collections.abc import Callable, Iterable, Mapping
from contextlib import closing
from http.client import HTTPException, HTTPSConnection
from pathlib import Path
from types import TracebackType
from typing import Any, Self, TypeVar

Object = dict[str, Any]
Objects = list[Object]
T = TypeVar("T")

LOOPBACK = "127.0.0.1"
STARTUP_TIMEOUT = 120
ALLOCATABLE = {"cpu": "64", "memory": "256Gi", "pods": "1000"}
CONTROLLERS = (
    "daemonset-controller",
    "deployment-controller",
    "garbage-collector-controller",
    "job-controller",
    "replicaset-controller",
    "resourceclaim-controller",
    "statefulset-controller",
    "taint-eviction-controller",
)


class ApiError(Exception):
    """The API server answered, and refused."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def eventually(check: Callable[[], T], timeout: float = 30, interval: float = 0.1) -> T:
    """Polls until `check` returns something true, and returns that.

    A failed assertion, a refusal or a lost connection means "not yet".
    """
    deadline = time.monotonic() + timeout
    while True:
        failure = None
        try:
            if result := check():
                return result
        except (AssertionError, ApiError, HTTPException, OSError) as error:
            failure = error
        if time.monotonic() > deadline:
            last = repr(result) if failure is None else failure
            raise AssertionError(f"still not so after {timeout} s: {last}") from failure
        time.sleep(interval)


class ControlPlane:
    """etcd, the API server, the scheduler and the workload controllers, for one `with` block.

    Their logs stay in `directory`. With `scheduling=False` only the first two run.
    """

    def __init__(
        self,
        directory: Path,
        *,
        admission_plugins: Iterable[str] = (),
        scheduling: bool = True,
        server_flags: Iterable[str] = (),
    ) -> None:
        self.directory = directory.resolve()
        self.kubeconfig = self.directory / "kubeconfig"
        self.certificate = self.directory / "apiserver.crt"
        self.token = secrets.token_hex(16)
        self._port = reserve_port()
        self.url = f"https://{LOOPBACK}:{self._port}"
        self._etcd_url = f"http://{LOOPBACK}:{reserve_port()}"
        self._admission_plugins = ["MutatingAdmissionPolicy", *admission_plugins]
        self._scheduling = scheduling
        self._server_flags = [*server_flags]
        self._processes: dict[str, subprocess.Popen[bytes]] = {}
        self._resources: dict[tuple[str, str], Object] = {}

    def __enter__(self) -> Self:
        self.directory.mkdir(parents=True, exist_ok=True)
        self._write_credentials()
        try:
            self._start_etcd()
            self._start_api_server()
            if self._scheduling:
                self._start_scheduling()
        except BaseException as error:
            self.__exit__(type(error), error, error.__traceback__)
            raise
        return self

    def __exit__(
        self,
        kind: type[BaseException] | None,
        error: BaseException | None,
        traceback: TracebackType | None,
    ) -> None:
        if error is not None:
            error.add_note(self.logs())
        for program in reversed([*self._processes]):
            self._stop(program)
        # etcd preallocates over 100 MB, and pytest keeps the folders of its last runs.
        shutil.rmtree(self.directory / "etcd", ignore_errors=True)

    def request(
        self,
        method: str,
        path: str,
        body: object = None,
        *,
        content_type: str | None = None,
        token: str | None = None,
        timeout: float = 30,
    ) -> Any:
        """Sends JSON, as the admin unless given a token. A PATCH is a merge patch by default."""
        usual_type = "application/merge-patch+json" if method == "PATCH" else "application/json"
        headers = {
            "Authorization": f"Bearer {token or self.token}",
            "Content-Type": content_type or usual_type,
        }
        trust = ssl.create_default_context(cafile=self.certificate)
        with closing(HTTPSConnection(LOOPBACK, self._port, timeout=timeout, context=trust)) as api:
            api.request(method, path, None if body is None else json.dumps(body), headers)
            response = api.getresponse()
            text = response.read().decode()
        if response.status >= 400:
            raise ApiError(response.status, f"{method} {path}: {response.status} {text}")
        return json.loads(text) if "json" in response.getheader("Content-Type", "") else text

    def path(self, api_version: str, kind: str, namespace: str | None = None) -> str:
        """The path of a kind's collection. Waits for a kind whose definition was just created."""
        group = "/api/v1" if api_version == "v1" else f"/apis/{api_version}"
        if (api_version, kind) not in self._resources:
            self._resources[api_version, kind] = eventually(lambda: self._discover(group, kind))
        resource = self._resources[api_version, kind]
        scope = f"/namespaces/{namespace}" if namespace and resource["namespaced"] else ""
        return f"{group}{scope}/{resource['name']}"

    def create(self, obj: Object) -> Object:
        namespace = obj["metadata"].get("namespace", "default")
        return self.request("POST", self.path(obj["apiVersion"], obj["kind"], namespace), obj)

    def list(self, api_version: str, kind: str, namespace: str | None = None) -> Objects:
        items = self.request("GET", self.path(api_version, kind, namespace))["items"]
        return [{"apiVersion": api_version, "kind": kind, **item} for item in items]

    def add_node(
        self,
        name: str,
        labels: Mapping[str, str] | None = None,
        taints: Iterable[str | Object] = (),
        resources: Mapping[str, str | int] | None = None,
    ) -> Object:
        """Adds a Ready Linux node. Taints are in kubectl's spelling or the API's."""
        usual_labels = {"kubernetes.io/hostname": name, "kubernetes.io/os": "linux"}
        allocatable = {**ALLOCATABLE, **(resources or {})}
        return self.create(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": {**usual_labels, **(labels or {})}},
                "spec": {"taints": [_api_taint(taint) for taint in taints]},
                "status": {
                    "capacity": allocatable,
                    "allocatable": allocatable,
                    "conditions": [{"type": "Ready", "status": "True"}],
                },
            }
        )

    def restart_api_server(self, meanwhile: Callable[[], object] = lambda: None) -> None:
        """Breaks every connection, then serves the same objects at the same address."""
        self._stop("kube-apiserver")
        try:
            meanwhile()
        finally:
            self._start_api_server()

    def logs(self, lines: int = 20) -> str:
        """The end of each program's log, for the report of a failure."""
        return "\n".join(
            "\n".join([f"--- {log}", *log.read_text(errors="replace").splitlines()[-lines:]])
            for log in sorted(self.directory.glob("*.log"))
        )

    def _discover(self, group: str, kind: str) -> Object:
        for resource in self.request("GET", group)["resources"]:
            if resource["kind"] == kind and "/" not in resource["name"]:
                return resource
        raise AssertionError(f"{group} serves no {kind}")

    def _write_credentials(self) -> None:
        (self.directory / "tokens.csv").write_text(f"{self.token},admin,admin,system:masters\n")
        cluster = {"server": self.url, "certificate-authority": str(self.certificate)}
        kubeconfig = {
            "apiVersion": "v1",
            "kind": "Config",
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "admin", "user": {"token": self.token}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "admin"}}],
            "current-context": "test",
        }
        self.kubeconfig.write_text(json.dumps(kubeconfig))

    def _start_etcd(self) -> None:
        peer_url = f"http://{LOOPBACK}:{reserve_port()}"
        self._start(
            "etcd",
            "--data-dir=etcd",
            f"--listen-client-urls={self._etcd_url}",
            f"--advertise-client-urls={self._etcd_url}",
            f"--listen-peer-urls={peer_url}",
            f"--initial-advertise-peer-urls={peer_url}",
            f"--initial-cluster=default={peer_url}",
            "--unsafe-no-fsync",
        )

    def _start_api_server(self) -> None:
        self._start(
            "kube-apiserver",
            f"--etcd-servers={self._etcd_url}",
            f"--bind-address={LOOPBACK}",
            f"--advertise-address={LOOPBACK}",
            f"--secure-port={self._port}",
            "--endpoint-reconciler-type=none",
            "--service-cluster-ip-range=10.0.0.0/24",
            "--token-auth-file=tokens.csv",
            "--authorization-mode=RBAC",
            # The server makes its TLS key before it reads these, which spares us a key generator.
            "--cert-dir=.",
            "--service-account-key-file=apiserver.key",
            "--service-account-signing-key-file=apiserver.key",
            f"--service-account-issuer={self.url}",
            f"--enable-admission-plugins={','.join(self._admission_plugins)}",
            # Both leave work for controllers that do not run here.
            "--disable-admission-plugins=ServiceAccount,TaintNodesByCondition",
            "--feature-gates=MutatingAdmissionPolicy=true",
            "--runtime-config=admissionregistration.k8s.io/v1beta1=true",
            *self._server_flags,
        )
        self._wait_for("/readyz")
        self._wait_for("/api/v1/namespaces/default")

    def _start_scheduling(self) -> None:
        flags = (
            f"--kubeconfig={self.kubeconfig}",
            "--secure-port=0",
            "--leader-elect=false",
            "--kube-api-qps=2000",
            "--kube-api-burst=4000",
        )
        self._start("kube-scheduler", *flags)
        self._start("kube-controller-manager", *flags, f"--controllers={','.join(CONTROLLERS)}")

    def _wait_for(self, path: str) -> None:
        def served() -> object:
            for program, process in self._processes.items():
                if process.poll() is not None:
                    raise RuntimeError(f"{program} exited with status {process.returncode}")
            return self.request("GET", path, timeout=5)

        eventually(served, STARTUP_TIMEOUT)

    def _start(self, program: str, *flags: str) -> None:
        executable = shutil.which(program)
        if executable is None:
            raise RuntimeError(f"{program} is not on PATH. `make setup` puts it in .tools/bin.")
        with (self.directory / f"{program}.log").open("ab") as log:
            self._processes[program] = subprocess.Popen(
                [Path(executable).absolute(), *flags],
                cwd=self.directory,
                # An inherited proxy or ETCD_* variable would send these somewhere else.
                env={},
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=subprocess.STDOUT,
            )

    def _stop(self, program: str) -> None:
        # A graceful API server waits up to a minute for its watches, and no state is worth saving.
        process = self._processes.pop(program)
        process.kill()
        process.wait()


def reserve_port() -> int:
    """A free port, left in TIME_WAIT: a server can bind it, but no parallel test is handed it."""
    with socket.create_server((LOOPBACK, 0)) as listener:
        address = listener.getsockname()
        with socket.create_connection(address):
            listener.accept()[0].close()
    return address[1]


def _api_taint(taint: str | Object) -> Object:
    if not isinstance(taint, str):
        return taint
    pair, _, effect = taint.rpartition(":")
    key, _, value = pair.partition("=")
    return {"key": key, "value": value, "effect": effect}
