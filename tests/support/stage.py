"""One test's use of the shared control plane: it removes what it put there."""

import contextlib
import json
import subprocess
import threading

from tests.support.builders import definition
from tests.support.control_plane import ApiError, eventually

POOL_LABEL = "karpenter.sh/nodepool"


class Stage:
    def __init__(self, plane):
        self.plane = plane
        self._paths = []

    def node(self, name, pool=None, *taints, labels=None, resources=None):
        named = {POOL_LABEL: pool} if pool else {}
        self.plane.add_node(name, named | (labels or {}), taints, resources)
        self._paths.append(f"/api/v1/nodes/{name}")

    def namespace(self, name):
        """It stays, since no controller runs that would empty it."""
        with _unless(409):
            self.plane.create({"apiVersion": "v1", "kind": "Namespace", "metadata": {"name": name}})

    def create(self, obj, *, manager="kubectl-create", **metadata):
        """Further arguments go into its metadata."""
        obj = json.loads(json.dumps(obj))
        obj["metadata"] |= metadata
        if "template" in obj.get("spec", {}):
            obj["spec"]["template"]["spec"]["terminationGracePeriodSeconds"] = 0
        if namespace := obj["metadata"].get("namespace"):
            self.namespace(namespace)
        path = self.plane.path(obj["apiVersion"], obj["kind"], namespace)
        made = self.plane.request("POST", f"{path}?fieldManager={manager}", obj)
        self._paths.append(f"{path}/{obj['metadata']['name']}")
        return made

    def resource(self, obj, scope="Namespaced"):
        """Creates a custom resource, and gives the ownerReferences of what is made from it."""
        group, version = obj["apiVersion"].split("/")
        with _unless(409):
            self.plane.create(definition(group, obj["kind"], version, scope))
        made = eventually(lambda: self.create(obj))
        named = {key: made["metadata"][key] for key in ("name", "uid")}
        return [{"apiVersion": obj["apiVersion"], "kind": obj["kind"], "controller": True} | named]

    def daemonset(self, name="agent", namespace="system"):
        return self.plane.request("GET", _daemonset(name, namespace))

    def tolerations(self, name="agent", namespace="system"):
        return self.daemonset(name, namespace)["spec"]["template"]["spec"].get("tolerations", [])

    def managers(self, name="agent"):
        return {entry["manager"] for entry in self.daemonset(name)["metadata"]["managedFields"]}

    def edit(self, name="agent", namespace="system", *, annotations=None, **pod):
        body = {"metadata": {"annotations": annotations or {}}, "spec": {"template": {"spec": pod}}}
        self.plane.request("PATCH", f"{_daemonset(name, namespace)}?fieldManager=editor", body)

    def nodes_of(self, name="agent", namespace="system"):
        pods = self.plane.list("v1", "Pod", namespace)
        ours = (pod for pod in pods if pod["metadata"]["labels"]["app"] == name)
        return {pod["spec"].get("nodeName") for pod in ours}

    def await_pods(self, count, name="agent", namespace="system"):
        eventually(
            lambda: self.daemonset(name, namespace)["status"]["currentNumberScheduled"] == count
        )

    def helm(self, *arguments, program="helm", cwd=None):
        self.namespace("system")
        command = [program, *arguments, "-n", "system", "--kubeconfig", self.plane.kubeconfig]
        return subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)

    @contextlib.contextmanager
    def kubelet(self):
        """Reports each pod ready once it is bound."""
        stop = threading.Event()
        status = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}

        def run():
            while not stop.wait(0.05):
                for pod in self.plane.list("v1", "Pod"):
                    if pod["spec"].get("nodeName") and pod["status"]["phase"] != "Running":
                        path = "/api/v1/namespaces/{namespace}/pods/{name}/status"
                        with _unless(404):
                            self.plane.request(
                                "PATCH", path.format_map(pod["metadata"]), {"status": status}
                            )

        thread = threading.Thread(target=run)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()

    def clear(self):
        for path in reversed(self._paths):
            with _unless(404):
                self.plane.request("DELETE", path)
        for pod in self.plane.list("v1", "Pod"):
            with _unless(404):
                path = "/api/v1/namespaces/{namespace}/pods/{name}?gracePeriodSeconds=0"
                self.plane.request("DELETE", path.format_map(pod["metadata"]))


def _daemonset(name, namespace):
    return f"/apis/apps/v1/namespaces/{namespace}/daemonsets/{name}"


@contextlib.contextmanager
def _unless(status):
    try:
        yield
    except ApiError as error:
        if error.status != status:
            raise
