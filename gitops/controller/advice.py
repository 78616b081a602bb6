"""Words the way out of a failure for the owner of a PoolSync, who has fields and no flags."""

from dataclasses import replace

from gitops.config.load import load_config
from gitops.controller.failures import Failure
from gitops.controller.secrets import FORGE_TOKEN, Secret
from gitops.controller.spec import FleetLocation, Spec
from gitops.files.root import has_fleet
from gitops.files.tree import Tree
from gitops.model.errors import InputError, suggest
from gitops.model.wording import listed
from gitops.repo import errors as repo
from gitops.repo.scrub import scrub


def remote_failure(error: Exception, reason: str, spec: Spec, secret: Secret) -> Failure:
    """As `Failure.of`, with the key of the Secret that would mend it."""
    failure = Failure.of(error, reason)
    if isinstance(error, repo.RepoError) and (way_out := _in_secret(error, spec, secret)):
        return replace(failure, message=scrub(error.advising(way_out)))
    return failure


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


def _in_secret(error: repo.RepoError, spec: Spec, secret: Secret) -> str | None:
    place = f"the Secret {spec.secret}" if spec.secret else "a Secret that spec.git.secretRef names"
    if isinstance(error, repo.ForgeDeniedError):
        return f"{error.way_out} It is the {FORGE_TOKEN} of {place}.".lstrip()
    if isinstance(error, repo.DeniedError):
        over_http = spec.origin.url.startswith(("https://", "http://"))
        keys = ["password"] if over_http else ["identity", "known_hosts"]
        if missing := [key for key in keys if not secret.get(key)]:
            return f"Put {listed(missing)} in {place}."
        return f"Check {listed([*keys, *['username'] * over_http])} in {place}."
    if isinstance(error, repo.UntrustedRemoteError | repo.UntrustedForgeError):
        return f"If a private authority signed its certificate, put that as ca.crt in {place}."
    return None
