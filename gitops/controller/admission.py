"""Keeps a MutatingAdmissionPolicy that gives pods what their extended resources entitle them to."""

import contextlib
import json
import re
from collections.abc import Collection, Sequence
from typing import Final

from gitops.cluster.client import Client, Object, resource_path
from gitops.cluster.errors import ForbiddenError, NotFoundError
from gitops.controller.failures import StalledError
from gitops.derive.admission import Grant

GROUP: Final = "admissionregistration.k8s.io"
_VERSIONS = ("v1", "v1beta1")
_POLICIES, _BINDINGS = "mutatingadmissionpolicies", "mutatingadmissionpolicybindings"
# An owner reference cannot lead from a cluster-wide object to one in a namespace.
_NAMESPACE, _OWNER = "poolsync.dev/namespace", "poolsync.dev/name"

_CONTAINERS = "(object.spec.containers + object.spec.?initContainers.orValue([]))"
# An extended resource always has a limit, and charts often leave one at zero.
_REQUESTED = "r.contains('/') && string(c.resources.limits[r]) != '0'"
_LIMITS = "c.?resources.?limits.orValue({})"
_MISSING = """\
variables.grants.filter(g,
  variables.requested.exists(names, names.exists(r, r.matches(g.resources))) &&
  !g.values.split(',').all(v, object.spec.?tolerations.orValue([]).exists(t,
    t.?key.orValue('') in ['', string(g.key)] &&
    t.?effect.orValue('') in ['', string(g.effect)] &&
    (t.?operator.orValue('') == 'Exists' || t.?value.orValue('') == v))))"""
_PATCH = """\
(size(variables.missing) == 0 || has(object.spec.tolerations) ? [] :
  [JSONPatch{op: 'add', path: '/spec/tolerations', value: []}]) +
variables.missing.map(g, JSONPatch{op: 'add', path: '/spec/tolerations/-', value: {
  'key': g.key, 'operator': g.operator, 'value': g.value, 'effect': g.effect}})"""


class Admission:
    """The writer of the MutatingAdmissionPolicies for the PoolSync objects in one namespace."""

    def __init__(self, client: Client, namespace: str) -> None:
        self._client = client
        self._namespace = namespace

    def name(self, owner: str) -> str:
        return f"poolsync.{self._namespace}.{owner}"

    def keep(self, owner: str, grants: Sequence[Grant]) -> bool:
        """Returns whether anything had to be written."""
        version = self._served()
        if version is None:
            raise StalledError(
                "AdmissionNotServed",
                "this cluster does not serve MutatingAdmissionPolicy, which is built in from "
                "Kubernetes 1.36 and behind a feature gate in 1.34 and 1.35. Use the API server's "
                "ExtendedResourceToleration plugin (on in EKS, GKE and AKS) or a Kyverno or "
                "Gatekeeper mutation instead, and set admission: false.",
            )
        wanted = {_POLICIES: _policy(grants), _BINDINGS: {"policyName": self.name(owner)}}
        try:
            written = [self._put(version, plural, owner, spec) for plural, spec in wanted.items()]
        except ForbiddenError as error:
            raise StalledError(
                "AdmissionForbidden",
                "the controller may not write admission policies. Apply the overlay "
                "manifests/controller-admission, or set admission: false.",
            ) from error
        return any(written)

    def remove_all_but(self, owners: Collection[str]) -> None:
        """Without the right to see policies, it can have made none that it could remove."""
        others = f",{_OWNER} notin ({','.join(owners)})" if owners else ""
        query = {"labelSelector": f"{_NAMESPACE}={self._namespace}{others}"}
        version = self._served()
        for plural in (_BINDINGS, _POLICIES) if version else ():
            path = resource_path(f"{GROUP}/{version}", plural)
            with contextlib.suppress(ForbiddenError, NotFoundError):
                for orphan in self._client.items(path, query):
                    self._client.request("DELETE", f"{path}/{orphan['metadata']['name']}")

    def _served(self) -> str | None:
        for version in _VERSIONS:
            with contextlib.suppress(NotFoundError):
                resources = self._client.get(f"/apis/{GROUP}/{version}")["resources"]
                if any(resource["name"] == _POLICIES for resource in resources):
                    return version
        return None

    def _put(self, version: str, plural: str, owner: str, spec: Object) -> bool:
        name, path = self.name(owner), resource_path(f"{GROUP}/{version}", plural)
        labels = {"app.kubernetes.io/name": "poolsync", _NAMESPACE: self._namespace, _OWNER: owner}
        try:
            found = self._client.get(f"{path}/{name}")
        except NotFoundError:
            body = {"metadata": {"name": name, "labels": labels}, "spec": spec}
            self._client.request("POST", path, body)
            return True
        if _holds(found["spec"], spec):
            return False
        self._client.request("PUT", f"{path}/{name}", found | {"spec": found["spec"] | spec})
        return True


def _holds(found: object, wanted: object) -> bool:
    """The server adds defaults, and AKS a selector. Undoing either would be a write each pass."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        return all(_holds(found.get(key), value) for key, value in wanted.items())
    if isinstance(found, list) and isinstance(wanted, list):
        return len(found) == len(wanted) and all(map(_holds, found, wanted))
    return found == wanted


def _policy(grants: Sequence[Grant]) -> Object:
    rule = {"apiGroups": [""], "apiVersions": ["v1"], "resources": ["pods"]}
    # JSON of strings is CEL too, and leaves a taint no way to become code.
    table = ",\n".join(json.dumps(_row(grant)) for grant in grants)
    variables = {
        "grants": f"dyn([{table}])",
        "requested": f"{_CONTAINERS}.map(c, {_LIMITS}.filter(r, {_REQUESTED}))",
        "missing": _MISSING,
    }
    asks = f"{_CONTAINERS}.exists(c, {_LIMITS}.exists(r, {_REQUESTED}))"
    return {
        "failurePolicy": "Ignore",
        # A later webhook may add the request, with a sidecar for instance.
        "reinvocationPolicy": "IfNeeded",
        "matchConstraints": {"resourceRules": [rule | {"operations": ["CREATE"]}]},
        "matchConditions": [{"name": "requests-an-extended-resource", "expression": asks}],
        "variables": [{"name": name, "expression": text} for name, text in variables.items()],
        "mutations": [{"patchType": "JSONPatch", "jsonPatch": {"expression": _PATCH}}],
    }


def _row(grant: Grant) -> dict[str, str]:
    globs = (re.escape(glob).replace(r"\*", ".*").replace(r"\?", ".") for glob in grant.resources)
    return {
        "resources": f"^({'|'.join(globs)})$",
        "key": grant.entry.key,
        "operator": grant.entry.operator,
        "value": grant.entry.value,
        "effect": grant.entry.effect,
        "values": ",".join(grant.values),
    }
