"""Finds the cluster and the credentials as kubectl would."""

import logging
import os
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import Configuration
from kubernetes.client.rest import RESTClientObject
from kubernetes.config import kube_config
from kubernetes.config.config_exception import ConfigException
from kubernetes.config.incluster_config import load_incluster_config

from gitops.cluster.client import Client
from gitops.cluster.errors import ForbiddenError
from gitops.model.errors import InputError, Place, suggest
from gitops.model.secrets import scrubbed

IN_CLUSTER = "in-cluster"
_CONNECTIONS = 16
# The library has no annotations here.
_library: Any = kube_config


def connect(kubeconfig: Path | None = None, context: str | None = None) -> Client:
    """Reads `kubeconfig`, else the files of `$KUBECONFIG`, else `~/.kube/config`.

    If there is none, a pod uses its service account. Nothing is sent to the cluster yet.
    """
    configuration: Any = Configuration()
    configuration.connection_pool_maxsize = _CONNECTIONS
    headers: Mapping[str, str] = {}
    if files := _kubeconfigs(kubeconfig):
        name, headers = _load(files, context, configuration)
    elif os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        name = IN_CLUSTER
        with _logging_in(name):
            load_incluster_config(configuration)  # type: ignore[no-untyped-call]
    else:
        raise InputError(
            "there is no kubeconfig to name the cluster. Pass --kubeconfig or set KUBECONFIG."
        )

    def credentials() -> Mapping[str, str]:
        # Asked at each request, since tokens expire and are renewed through the configuration.
        with _logging_in(name):
            bearer = configuration.auth_settings().get("BearerToken")
        return {**headers, **({"Authorization": bearer["value"].strip()} if bearer else {})}

    transport = RESTClientObject(configuration).pool_manager
    return Client(configuration.host, name, transport, credentials)


def _kubeconfigs(given: Path | None) -> dict[Path, dict[str, Any]]:
    """The files that say something, in order."""
    if given:
        return {given: _read(given)}
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    paths = (Path(name).expanduser() for name in names if name)
    return {path: content for path in paths if path.exists() and (content := _read(path))}


def _read(path: Path) -> dict[str, Any]:
    place = Place(str(path))
    try:
        content = yaml.safe_load(path.read_bytes()) or {}
    except OSError as error:
        raise InputError(f"this kubeconfig cannot be read: {error.strerror}.", place) from None
    except yaml.YAMLError:  # Its text would quote the file, which holds credentials.
        content = None
    if not isinstance(content, dict):
        raise InputError("this is not a kubeconfig. Check it with kubectl config view.", place)
    return content


def _load(
    files: Mapping[Path, dict[str, Any]], context: str | None, configuration: object
) -> tuple[str, Mapping[str, str]]:
    place = Place(str(next(iter(files))))
    # For kubectl the first file that sets a current context wins; for the library, the last.
    current = (content.get("current-context") for content in files.values())
    name = context or next(filter(None, current), None)
    try:
        known = [
            str(c["name"]) for content in files.values() for c in content.get("contexts") or ()
        ]
        if name not in known:
            raise InputError(_no_such_context(name, known), place)
        merged = _library.KubeConfigMerger(os.pathsep.join(map(str, files)))
        loader = _library.KubeConfigLoader(merged.config, name, config_base_path=None)
        if not loader._cluster.safe_get("server"):
            raise InputError(f"the cluster of context {name} has no server. Add it.", place)
        with _logging_in(name):
            loader.load_and_set(configuration)
    except (ConfigException, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"context {name} is incomplete. Check it with kubectl config view --minify.", place
        ) from error
    return name, _impersonation(loader._user.value if loader._user else {}, place)


def _no_such_context(name: str | None, known: list[str]) -> str:
    if not known:
        return "this kubeconfig has no context. Add one, or pass another with --kubeconfig."
    if not name:
        return f"no context is current. Pass --context. {suggest('', known)}"
    return f'there is no context "{name}". {suggest(name, known)}'


def _impersonation(user: Mapping[str, Any], place: Place) -> Mapping[str, str]:
    """The library ignores it, and would act with more rights than the context is meant to have."""
    groups = user.get("as-groups") or [None]
    if len(groups) > 1 or user.get("as-user-extra"):
        raise InputError(
            "this context impersonates several groups or extra fields, which poolsync cannot do. "
            "Pass another with --context.",
            place,
        )
    wanted = {"User": user.get("as"), "Uid": user.get("as-uid"), "Group": groups[0]}
    return {f"Impersonate-{field}": str(value) for field, value in wanted.items() if value}


@contextmanager
def _logging_in(name: str) -> Iterator[None]:
    """The library only logs that a credential plugin failed, and goes on as nobody."""
    failures: list[str] = []

    def collect(record: logging.LogRecord) -> bool:
        ours = record.pathname == kube_config.__file__
        failures.extend([record.getMessage()] if ours else [])
        return not ours

    logging.root.addFilter(collect)
    try:
        yield
    except (ConfigException, OSError) as error:
        failures.append(str(error))
    finally:
        logging.root.removeFilter(collect)
    if failures:
        raise ForbiddenError(
            f"the credentials of {name} cannot be had: {scrubbed(failures[0]).rstrip('.')}. "
            "Check that kubectl works with them."
        )
