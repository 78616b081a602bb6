"""The controller as a process, under the service account and the rights that the manifests ship."""

import base64
import json
import os
import signal
import subprocess
import sys
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path

from prometheus_client.parser import text_string_to_metric_families

from tests.support.builders import daemonset
from tests.support.control_plane import ApiError, ControlPlane, eventually

MANIFESTS = Path(__file__).parents[2] / "manifests"
NAMESPACE = "poolsync-system"
ACCOUNT = f"system:serviceaccount:{NAMESPACE}:poolsync"
POOL_SYNCS = f"/apis/poolsync.dev/v1/namespaces/{NAMESPACE}/poolsyncs"
SECRETS = f"/api/v1/namespaces/{NAMESPACE}/secrets"
LEASE = f"/apis/coordination.k8s.io/v1/namespaces/{NAMESPACE}/leases/poolsync"
PATIENCE = 90


def until(check):
    return eventually(check, PATIENCE)


def daemonset_path(name, namespace="system"):
    return f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"


@contextmanager
def installed(directory, *server_flags, scheduling):
    """A control plane with poolsync installed. It logs every write of poolsync's account."""
    directory.mkdir(parents=True, exist_ok=True)
    verbs = ["create", "update", "patch", "delete", "deletecollection"]
    policy = {
        "apiVersion": "audit.k8s.io/v1",
        "kind": "Policy",
        "omitStages": ["RequestReceived"],
        "rules": [{"level": "Metadata", "users": [ACCOUNT], "verbs": verbs}],
    }
    (directory / "audit.yaml").write_text(json.dumps(policy))
    flags = ["--audit-policy-file=audit.yaml", "--audit-log-path=audit.jsonl", *server_flags]
    with ControlPlane(directory, scheduling=scheduling, server_flags=flags) as plane:
        installation = Installation(plane)
        installation.kubectl("apply", "-k", MANIFESTS / "controller")
        installation.kubectl("create", "namespace", "system")
        until(lambda: plane.request("GET", POOL_SYNCS))
        installation.await_guard()
        yield installation


class Installation:
    def __init__(self, plane):
        self.plane = plane
        self.replicas = []

    def kubectl(self, *arguments, stdin=None):
        return self.run("kubectl", f"--cache-dir={self.plane.directory}", *arguments, stdin=stdin)

    def run(self, *command, stdin=None):
        """As the admin."""
        env = os.environ | {"KUBECONFIG": str(self.plane.kubeconfig)}
        done = subprocess.run(command, env=env, input=stdin, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def token(self):
        path = f"/api/v1/namespaces/{NAMESPACE}/serviceaccounts/poolsync/token"
        return self.plane.request("POST", path, {"spec": {}})["status"]["token"]

    def await_guard(self):
        """A policy takes a moment to bind."""
        token, path = self.token(), daemonset_path("probe")
        self.plane.create(daemonset("probe", nodeSelector={"on": "no-node"}))

        def refused():
            try:
                body = {"spec": {"minReadySeconds": 1}}
                self.plane.request("PATCH", f"{path}?dryRun=All", body, token=token)
            except ApiError as error:
                return "poolsync may change nothing" in str(error)

        until(refused)
        self.plane.request("DELETE", path)

    def start(self, folder, *flags, insecure=True):
        """A new folder is a new pod, and one that was used before a restarted container."""
        self.replicas.append(replica := Replica(self, folder, ["--insecure-git"] * insecure, flags))
        return replica

    def pool_sync(self, url, name="fleet", git=None, **spec):
        body = {"git": {"url": url, **(git or {})}, **spec}
        metadata = {"name": name, "namespace": NAMESPACE}
        head = {"apiVersion": "poolsync.dev/v1", "kind": "PoolSync", "metadata": metadata}
        self.plane.create(head | {"spec": body})
        return PoolSync(self, name)

    def secret(self, name, data, *, labelled=True):
        """Creates it, or replaces its contents."""
        labels = {"poolsync.dev/secret": "true"} if labelled else {}
        encoded = {key: base64.b64encode(text.encode()).decode() for key, text in data.items()}
        body = {"metadata": {"name": name, "labels": labels}, "data": encoded}
        try:
            self.plane.request("PUT", f"{SECRETS}/{name}", body)
        except ApiError:
            self.plane.request("POST", SECRETS, body)
        return {"name": name}

    def daemonset(self, name, namespace="system"):
        return self.plane.request("GET", daemonset_path(name, namespace))

    def tolerated(self, name, namespace="system"):
        """The keys in a DaemonSet's list, in order and with any repeats."""
        pod = self.daemonset(name, namespace)["spec"]["template"]["spec"]
        return [entry.get("key") for entry in pod.get("tolerations", ())]

    def drop_tolerations(self, name, **metadata):
        body = {"metadata": metadata, "spec": {"template": {"spec": {"tolerations": None}}}}
        self.plane.request("PATCH", daemonset_path(name), body)

    def writes(self, since=0):
        """What the account has asked to write, as (the token's id, resource, name)."""
        lines = (self.plane.directory / "audit.jsonl").read_text().split("\n")[:-1]
        return [
            (
                entry["user"]["extra"]["authentication.kubernetes.io/credential-id"][0],
                entry["objectRef"]["resource"],
                entry["objectRef"].get("name"),
            )
            for entry in map(json.loads, lines[since:])
        ]

    def reset(self):
        for replica in self.replicas:
            replica.kill()
        self.replicas.clear()
        everywhere = [
            path
            for namespace in ("system", "tenant", "kube-system")
            for path in (
                f"/apis/apps/v1/namespaces/{namespace}/daemonsets",
                f"/api/v1/namespaces/{namespace}/pods?gracePeriodSeconds=0",
            )
        ]
        events = f"/api/v1/namespaces/{NAMESPACE}/events"
        for path in (POOL_SYNCS, SECRETS, LEASE, events, "/api/v1/nodes", *everywhere):
            with suppress(ApiError):
                self.plane.request("DELETE", path)


class PoolSync:
    def __init__(self, installation, name):
        self.name = name
        self.path = f"{POOL_SYNCS}/{name}"
        self._plane = installation.plane
        self._requests = 0

    @property
    def status(self):
        found = self._plane.request("GET", self.path)
        status = found.get("status", {})
        assert status.get("observedGeneration") == found["metadata"]["generation"], status
        return status

    @property
    def codes(self):
        return sorted(finding["code"] for finding in self.status.get("findings", ()))

    @property
    def events(self):
        found = self._plane.list("v1", "Event", NAMESPACE)
        ours = (event for event in found if event["involvedObject"]["name"] == self.name)
        return [(event["reason"], event["message"], event["count"]) for event in ours]

    def condition(self, kind="Ready"):
        found = [one for one in self.status.get("conditions", ()) if one["type"] == kind]
        assert found, self.status
        return found[0]

    def reaches(self, reason, kind="Ready", **fields):
        """Waits for a condition's reason and for fields of the status. Gives its message."""

        def reached():
            status = self.status
            found = {one["type"]: one for one in status["conditions"]}.get(kind, {})
            assert found.get("reason") == reason, status
            assert {name: status.get(name) for name in fields} == fields, status
            return found

        return until(reached)["message"]

    def ready(self, revision=None):
        return self.reaches("Succeeded", **({"appliedRevision": revision} if revision else {}))

    def change(self, **spec):
        self._plane.request("PATCH", self.path, {"spec": spec})

    def fetch(self):
        """Asks for a fetch as a user would, and waits until it has been made."""
        self._requests += 1
        annotations = {"poolsync.dev/requested-at": str(self._requests)}
        self._plane.request("PATCH", self.path, {"metadata": {"annotations": annotations}})
        until(lambda: self.status.get("lastHandledRequest") == str(self._requests))


class Replica:
    def __init__(self, installation, folder, usual, flags):
        (folder / "tmp").mkdir(parents=True, exist_ok=True)
        token = installation.token()
        claims = json.loads(base64.urlsafe_b64decode(token.split(".")[1] + "=="))
        self.credential = f"JTI={claims['jti']}"
        kubeconfig = json.loads(installation.plane.kubeconfig.read_text())
        kubeconfig["users"][0]["user"] = {"token": token}
        (folder / "kubeconfig").write_text(json.dumps(kubeconfig))
        self.log = folder / "log"
        env = {
            "KUBECONFIG": str(folder / "kubeconfig"),
            "POOLSYNC_CACHE_DIR": str(folder / "cache"),
            "TMPDIR": str(folder / "tmp"),
        }
        command = ["controller", "--listen=127.0.0.1:0", "--rollout-timeout=0", *usual, *flags]
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [sys.executable, "-m", "gitops", *command],
                env=os.environ | env,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
            )

    def logged(self, event=None):
        """Every line must be JSON."""
        lines = map(json.loads, self.log.read_text().split("\n")[:-1])
        return [line for line in lines if event in (None, line["event"])]

    def http(self, path, body=None, headers=None):
        port = until(lambda: self.logged("started"))[0]["port"]
        with closing(HTTPConnection("127.0.0.1", port, timeout=PATIENCE)) as connection:
            connection.request("GET" if body is None else "POST", path, body, headers or {})
            response = connection.getresponse()
            return response.status, response.read().decode()

    def metric(self, sample, /, **labels):
        """The sum of the series that have these labels."""
        families = text_string_to_metric_families(self.http("/metrics")[1])
        return sum(
            one.value
            for family in families
            for one in family.samples
            if one.name == sample and labels.items() <= one.labels.items()
        )

    def after_fetches(self, count):
        """Waits for that many more passes over git."""
        before = self.metric("poolsync_reconciles_total", loop="git")
        until(lambda: self.metric("poolsync_reconciles_total", loop="git") >= before + count)

    @contextmanager
    def frozen(self):
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)

    def terminate(self):
        self.process.terminate()
        return self.process.wait(PATIENCE)

    def kill(self):
        self.process.kill()
        self.process.wait()
