"""Finds the cluster and the credentials as kubectl would."""

import logging
import math
import os
import re
import ssl
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import yaml
from kubernetes.client import ApiException, Configuration
from kubernetes.config import kube_config
from kubernetes.config.config_exception import ConfigException
from kubernetes.config.incluster_config import load_incluster_config
from requests.utils import DEFAULT_CA_BUNDLE_PATH
from urllib3.exceptions import HTTPError

from gitops.cluster.client import Client
from gitops.cluster.credentials import ApiCredentials, Login
from gitops.cluster.errors import ForbiddenError
from gitops.cluster.transport import Transport
from gitops.model.errors import InputError, Place, suggest
from gitops.model.live import IN_CLUSTER
from gitops.model.secrets import scrubbed

# The library has no annotations here.
_library: Any = kube_config
_LOGIN_ERRORS = (
    ConfigException,
    ApiException,
    _library.oauthlib.oauth2.OAuth2Error,
    HTTPError,
    OSError,
)
# The library goes on to quote the whole entry, with its keys and tokens.
_MISSING_FIELD = re.compile(r"Invalid kube-config file\. Expected key (\S+) in .*", re.DOTALL)


def connect(kubeconfig: Path | None = None, context: str | None = None) -> Client:
    """Reads `kubeconfig`, else the files of `$KUBECONFIG`, else `~/.kube/config`.

    If there is none, a pod uses its service account. Nothing is sent to the cluster yet.
    """
    if files := _kubeconfigs(kubeconfig):
        return _from_kubeconfig(files, context)
    if os.environ.get("KUBERNETES_SERVICE_HOST") and not context:
        return Client(IN_CLUSTER, Login(_as_service_account))
    raise InputError(
        "there is no kubeconfig to name the cluster. Pass --kubeconfig or set KUBECONFIG."
    )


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


def _from_kubeconfig(files: Mapping[Path, dict[str, Any]], context: str | None) -> Client:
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
        return Client(name, Login(partial(_as_user, merged.config, name, place)))
    except (ConfigException, AttributeError, KeyError, TypeError, ValueError) as error:
        raise InputError(
            f"context {name} is incomplete. Check it with kubectl config view --minify.", place
        ) from error


def _as_user(kubeconfig: object, name: str, place: Place) -> ApiCredentials:
    loader = _library.KubeConfigLoader(kubeconfig, name, config_base_path=None)
    cluster, user = loader._cluster.value, loader._user.value if loader._user else {}
    _drop_unset(cluster)
    _drop_unset(user)
    _complete_oidc(user.get("auth-provider", {}))
    if "server" not in cluster:
        raise InputError(f"the cluster of context {name} has no server. Add it.", place)
    # The library takes any text for true, "false" too.
    if not isinstance(cluster.get("insecure-skip-tls-verify", False), bool):
        raise InputError("insecure-skip-tls-verify must be true or false, without quotes.", place)
    headers = _impersonation(user, place)
    with _logging_in(name):
        configuration: Any = Configuration()
        loader.load_and_set(configuration)
        if token_file := user.get("tokenFile"):
            path = Path(loader._user.path).parent / token_file
            configuration.api_key = {"BearerToken": f"Bearer {_token(path, user.get('token'))}"}
        expiry = None
        if "exec" in user:
            expiry = loader.expiry.timestamp() if hasattr(loader, "expiry") else math.inf
        return _credentials(configuration, headers, cluster.get("proxy-url"), expiry)


def _drop_unset(fields: dict[str, Any]) -> None:
    """For kubectl a field that is null or empty is unset; for the library, an error."""
    for name, value in list(fields.items()):
        if isinstance(value, dict):
            _drop_unset(value)
        elif value in (None, ""):
            del fields[name]


def _complete_oidc(provider: Mapping[str, Any]) -> None:
    """With no authority named, kubectl trusts the system's, and the library verifies nothing."""
    if provider.get("name") == "oidc" and (settings := provider.get("config")):
        system = ssl.get_default_verify_paths().cafile or DEFAULT_CA_BUNDLE_PATH
        settings.setdefault("idp-certificate-authority", system)
        settings.setdefault("client-secret", "")


def _as_service_account() -> ApiCredentials:
    with _logging_in(IN_CLUSTER):
        configuration: Any = Configuration()
        load_incluster_config(configuration)  # type: ignore[no-untyped-call]
        return _credentials(configuration, {})


def _token(path: Path, otherwise: str | None) -> str:
    """For kubectl the file wins over a `token` beside it; for the library, the `token`."""
    if token := (path.read_text().strip() if path.exists() else "") or otherwise:
        return token
    raise OSError(f"{path} holds no token")


def _credentials(
    configuration: Any,
    headers: Mapping[str, str],
    proxy_url: str | None = None,
    expiry: float | None = None,
) -> ApiCredentials:
    # The library's versions file it under different names.
    if authorization := next(iter(configuration.api_key.values()), None):
        if not re.fullmatch("[ -~]+", authorization := authorization.strip()):
            raise OSError("the token holds a line break, or a character that is not ASCII")
        headers = {**headers, "Authorization": authorization}
    return ApiCredentials(
        configuration.host, Transport.of(configuration, proxy_url), headers, expiry
    )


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
    except _LOGIN_ERRORS as error:
        failures.append(str(error))
    finally:
        logging.root.removeFilter(collect)
    if failures:
        cause = _MISSING_FIELD.sub(r"the kubeconfig has no \1", failures[0])
        raise ForbiddenError(
            f"the credentials of {name} cannot be had: {scrubbed(cause).rstrip('. ')}. "
            "Check that kubectl works with them."
        )
