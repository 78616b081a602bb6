"""Builds run side by side, and give what they would have given one by one."""

from tests.support.builders import daemonset, exists
from tests.support.deployers import checkout, config_map, flux_kustomization
from tests.support.kustomize import WatchedKustomize


def test_a_build_that_began_early_sees_what_an_earlier_one_deploys(fleet, tmp_path, monkeypatch):
    """`settings` ends only after `apps` has been built, with a ConfigMap that is further away."""
    kustomize, flag = WatchedKustomize(tmp_path / "bin", monkeypatch), tmp_path / "begun"
    kustomize.script(
        f"grep -qs DaemonSet */file-* && touch {flag}\n"
        f"grep -qs nvidia */file-* && until [ -e {flag} ]; do sleep 0.01; done"
    )
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    checkout(fleet).write(
        "manifests/sync.yaml",
        config_map("vars", "", KEY="other"),
        flux_kustomization("settings", "./settings"),
        flux_kustomization("apps", "./apps", postBuild=variables),
    )
    fleet.write("settings/vars.yaml", config_map("vars", "flux-system", KEY="nvidia.com/gpu"))
    fleet.write("apps/agent.yaml", daemonset(tolerations=[exists("${KEY}")]))
    assert fleet.findings() == []
    assert len(kustomize.builds()) == 2
