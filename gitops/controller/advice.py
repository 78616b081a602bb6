"""Says the way out of a failure in a PoolSync's terms, where the floors below know only flags."""

import re
from dataclasses import replace

from gitops.config.load import load_config
from gitops.controller.failures import Failure
from gitops.controller.secrets import FORGE_TOKEN, Secret
from gitops.controller.spec import FleetLocation, Spec
from gitops.files.root import has_fleet
from gitops.files.tree import Tree
from gitops.model.errors import InputError, suggest
from gitops.model.wording import listed
from gitops.repo.errors import DeniedError, ForgeDeniedError, ForgeError, GitError

# As git puts it with GnuTLS and with OpenSSL, and as a forge's client does.
_UNTRUSTED = re.compile(r"certificate verification failed|SSL certificate|no trusted connection")
_FOR_A_TERMINAL = re.compile(r" (Check the token or|Check its URL|If its certificate) .*")


def remote_failure(error: Exception, reason: str, spec: Spec, secret: Secret) -> Failure:
    """As `Failure.of`, with the key of the Secret that would mend it."""
    failure = Failure.of(error, reason)
    if not (way_out := _in_secret(error, spec, secret)):
        return failure
    ours, _, said = failure.message.partition("\n")
    cause = _FOR_A_TERMINAL.sub("", ours)
    return replace(failure, message=f"{cause} {way_out}\n{said}".rstrip())


def misdirection(tree: Tree, origin: FleetLocation) -> str | None:
    """Why a commit has no fleet, if the PoolSync may be at fault and not the commit."""
    try:
        if not has_fleet(tree):
            folder = f"{origin.prefix}/" if origin.prefix else "the repository's root"
            return f"there is no poolsync.yaml in {folder}. Set spec.git.path to its folder."
        names = [cluster.name for cluster in load_config(tree).clusters if cluster.name]
    except InputError:
        return None
    if origin.cluster is None or origin.cluster in names:
        return None
    way_out = suggest(origin.cluster, names) if names else "It lists none: remove spec.cluster."
    return f'spec.cluster is "{origin.cluster}", and the config has no such cluster. {way_out}'


def _in_secret(error: Exception, spec: Spec, secret: Secret) -> str | None:
    place = f"the Secret {spec.secret}" if spec.secret else "a Secret that spec.git.secretRef names"
    if isinstance(error, ForgeDeniedError):
        return f"It is the {FORGE_TOKEN} of {place}."
    if isinstance(error, DeniedError):
        over_http = spec.origin.url.startswith(("https://", "http://"))
        keys = ["password"] if over_http else ["identity", "known_hosts"]
        if missing := [key for key in keys if not secret.get(key)]:
            return f"Put {listed(missing)} in {place}."
        return f"Check {listed([*keys, *['username'] * over_http])} in {place}."
    if isinstance(error, GitError | ForgeError) and _UNTRUSTED.search(str(error)):
        return f"If a private authority signed its certificate, put that as ca.crt in {place}."
    return None
