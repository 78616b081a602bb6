"""Tells which of a change's `unreadable` findings the base has too, for the same inputs.

It goes by what failed, and not by the message. That may quote a line that has moved, or a server
that words its refusal differently each time.
"""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence

from gitops.config.load import load_config
from gitops.config.settings import ClusterConfig
from gitops.files.root import CONFIG_NAMES
from gitops.files.tree import Tree
from gitops.model.errors import InputError
from gitops.model.findings import Code, Finding
from gitops.sources.helm.listed import key_of


def untouched(
    base: Tree, before: Sequence[Finding], head: Tree, after: Sequence[Finding]
) -> dict[Finding, Finding]:
    """Each with the finding of the base, which excuses no second one."""
    if not any(finding.code is Code.UNREADABLE for finding in after):
        return {}
    then, now = ({c.name: c for c in load_config(tree).clusters} for tree in (base, head))

    def failures(
        findings: Iterable[Finding], clusters: dict[str | None, ClusterConfig]
    ) -> Iterator[tuple[Hashable, Finding]]:
        for finding in (finding for finding in findings if finding.code is Code.UNREADABLE):
            name = finding.cluster
            # With other settings it may fail for a new cause, which only the message shows.
            wording = _settings(then.get(name)) != _settings(now.get(name)) and finding.message
            yield (name, _blamed(finding, clusters.get(name)), _inputs(finding), wording), finding

    known: dict[Hashable, list[Finding]] = defaultdict(list)
    for failure, finding in failures(before, then):
        known[failure].append(finding)
    return {
        finding: known[failure].pop(0)
        for failure, finding in failures(after, now)
        if known[failure]
        and all(_contents(base, file) == _contents(head, file) for file in _inputs(finding))
    }


def _settings(cluster: ClusterConfig | None) -> object:
    """Those that decide what a source makes of its files."""
    return cluster and (
        (cluster.kube_version, cluster.api_versions, cluster.mirrors),
        (cluster.variables, cluster.workspace, cluster.application_sets, cluster.input_providers),
        (cluster.helmfile_environment, cluster.helmfile_values),
    )


def _blamed(finding: Finding, cluster: ClusterConfig | None) -> Hashable:
    """The source that failed, or else the place. The config's lines move, so its entries count."""
    place = finding.place
    if finding.source:
        releases = cluster.releases if cluster else ()
        listed = (release for release in releases if key_of(release) == finding.source)
        return finding.source, frozenset(listed)
    if not (place and cluster and place.file in CONFIG_NAMES):
        return place
    return frozenset(one for one in cluster.manifests if one.place == place) or finding.message


def _inputs(finding: Finding) -> frozenset[str]:
    """Without the config, of which only the finding's own entry counts."""
    blamed = [finding.place.file] if finding.place else []
    return finding.inputs.union(blamed).difference(CONFIG_NAMES)


def _contents(tree: Tree, file: str) -> bytes | None:
    try:
        # A work tree may have other line ends than the commit that it was checked out from.
        return tree.read(file).replace(b"\r\n", b"\n")
    except InputError:
        return None
