"""Spells a proposal as a `poolsync.yaml` that a person will go on editing."""

from collections.abc import Iterator

from gitops.derive.operator_entry import catalog_text
from gitops.model.wording import listed, printable
from gitops.onboarding.proposal import ConfigSection, ProposedConfig, ProposedRelease, SkipReason
from gitops.yamledit.emit import Style, dump, flow, scalar

_HEAD = """\
# What poolsync reads. Paths are relative to this file.
apiVersion: poolsync.dev/v1
kind: Config
# kubeVersion: "1.34"  # for charts that ask
severity: {unjudged: error, unused-rule: warning}  # what is not judged fails `check`
"""
_TAIL = """
# An agent belongs on every pool that its selector admits. Say where that is not so:
# rules:
#   - match: {kind: DaemonSet, name: "ingress-*"}
#     runOn: {pools: [edge]}  # or all, gpu, keep, general, ignore

# A finding that you have seen, and will live with, fails nothing and causes no edit:
# accept:
#   - {code: wildcard, match: {name: coredns}, reason: the provider manages it}
"""
_NO_POOLS = """\
# `check` fails until each cluster has pools. There are three ways to get them:
# 1. From the repository that defines them. One line here serves all clusters.
#      pools: [{git: https://git.example.com/infra, ref: main, path: eks/}]
# 2. From the nodes: run `poolsync init --live`, and list the folder that it fills.
# 3. From a file that you write, with one of these for each pool, and `pools: [pools.yaml]`:
#      apiVersion: poolsync.dev/v1
#      kind: Pool
#      metadata: {name: batch}
#      spec: {taints: ["dedicated=batch:NoSchedule"]}
"""
_UNANSWERED = "# ApplicationSets ask Argo CD for its clusters. Say what it has, labels included:"


def config_text(proposal: ProposedConfig) -> str:
    lacking = proposal.without_pools
    lines = ["", *(_NO_POOLS.splitlines() if lacking else ()), *_section(proposal.shared, "")]
    if not any(section.deploys for section in proposal.sections):
        lines += ["# No workloads were found. List them:", "# manifests: [manifests/]"]
    if any(not r.namespace for section in proposal.sections for r in section.releases):
        lines += ["# Charts and values were paired by name. Check them, and add each namespace."]
    if proposal.clusters:
        lines += ["clusters:  # each adds to the lists above, if there are any"]
    for cluster in proposal.clusters:
        lines += [f"  - name: {scalar(cluster.name)}", *_section(cluster, "    ")]
        if cluster in lacking and len(lacking) < len(proposal.clusters):
            lines += ["    # Its pools were not found."]
    if proposal.unanswered:
        answer = dump({"applicationSets": {"*": [proposal.unanswered]}})
        lines += [_UNANSWERED, *(f"# {line}" for line in answer.splitlines())]
    for path, why in proposal.passed_over.items():
        if why is SkipReason.SEVERAL_CLUSTERS:
            lines += [f"# {printable(path)} is not judged. It is {why}."]
    if proposal.agents:
        lines += ["# These hold a DaemonSet, and are not judged:"]
        lines += [f"#   {printable(path)}" for path in proposal.agents]
    if operators := [entry for section in proposal.sections for entry in section.operators]:
        lines += [
            "# These kinds own DaemonSets in the cluster.",
            *catalog_text(operators).splitlines(),
        ]
    return _HEAD + "".join(f"{line}\n" for line in lines) + _TAIL


def _section(section: ConfigSection, margin: str) -> Iterator[str]:
    lists = {
        "pools": [
            _item(path, f"{one.format}: {listed(one.names)}" if path == one.paths[-1] else "")
            for one in section.pools
            for path in one.paths
        ],
        "manifests": [_item(entry.path, ", ".join(entry.kinds)) for entry in section.manifests],
        "releases": [line for release in section.releases for line in _release(release)],
        "rules": [f"- {rule}  # It owns a DaemonSet in the cluster." for rule in section.rules],
    }
    for key, value in section.settings.items():
        yield f"{margin}{key}: {flow(value, '', Style())}"
    for key, lines in lists.items():
        if lines:
            yield f"{margin}{key}:"
            yield from (f"{margin}  {line}" for line in lines)


def _item(path: str, remark: str) -> str:
    return f"- {scalar(path)}{_remark(remark.removesuffix(': '))}"


def _remark(text: str) -> str:
    return f"  # {printable(text)}" if text else ""


def _release(release: ProposedRelease) -> Iterator[str]:
    yield f"- name: {scalar(release.name)}{_remark(release.stands_for or '')}"
    for key in ("namespace", "chart", "repo", "version"):
        if value := getattr(release, key):
            yield f"  {key}: {scalar(value)}"
    if len(release.values) == 1:
        yield f"  values: [{scalar(release.values[0], in_flow=True)}]"
    elif release.values:
        yield "  values:"
        yield from (f"    - {scalar(file)}" for file in release.values)
