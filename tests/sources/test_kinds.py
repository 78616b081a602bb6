from pathlib import Path

import pytest
import yaml

import gitops.sources
from gitops.sources.kinds import SourceKind, kind_of_file
from gitops.sources.tool import Tool, tool_of
from tests.support.builders import daemonset
from tests.support.deployers import application, flux_kustomization


@pytest.mark.parametrize(
    ("name", "content", "kind"),
    [
        ("a/kustomization.yaml", {"resources": []}, SourceKind.KUSTOMIZATION),
        ("a/kustomization.yaml", {"kind": "Component"}, SourceKind.COMPONENT),
        ("a/kustomization.yaml", flux_kustomization("a", "."), SourceKind.FLUX),
        ("a.yaml", application(), SourceKind.ARGO),
        ("a.yaml", {"releases": [{"chart": "a"}]}, SourceKind.HELMFILE),
        ("a.yaml", daemonset(), SourceKind.MANIFEST),
        ("a.yaml", daemonset(name="fluxcd.io"), SourceKind.MANIFEST),
        ("values.yaml", {"kind": "DaemonSet"}, None),
    ],
)
def test_a_glance_tells_the_kind_of_a_file(name, content, kind):
    assert kind_of_file(name, yaml.dump(content).encode()) is kind


def test_each_row_names_a_tool_and_each_tool_has_a_row():
    tools = [tool_of(kind) for kind in SourceKind]
    folders = {path.parent.name for path in Path(gitops.sources.__file__).parent.rglob("tool.py")}

    assert all(issubclass(tool, Tool) for tool in tools)
    assert {tool.__module__.split(".")[-2] for tool in tools} == folders


def test_plain_manifests_come_last_since_they_would_claim_any_tools_objects():
    assert list(SourceKind)[-1] is SourceKind.MANIFEST
