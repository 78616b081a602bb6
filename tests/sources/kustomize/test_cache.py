"""A build that comes from the cache is the one that kustomize would give, and holds no secret."""

import base64
import os
from pathlib import Path

import pytest
import yaml

from gitops.render.renderer import RenderOptions
from tests.support.builders import daemonset, exists, template
from tests.support.deployers import (
    EDGE,
    GPU,
    checkout,
    config_map,
    flux_kustomization,
    helm_release,
    thing,
)
from tests.support.git import Clone, git_over_http
from tests.support.kustomize import WatchedKustomize

LIST = "/spec/template/spec/tolerations"


@pytest.fixture
def kustomize(tmp_path, monkeypatch):
    return WatchedKustomize(tmp_path / "bin", monkeypatch)


def setting(name, *entries):
    patch = [{"op": "add", "path": LIST, "value": list(entries)}]
    return {"patch": yaml.dump(patch), "target": {"name": name}}


def cache_folder():
    return Path(os.environ["POOLSYNC_CACHE_DIR"])


def seen(fleet, *, remember):
    plan = fleet.plan(render=RenderOptions(remember=remember))
    return [one.workload for one in plan.clusters[0].coverage], plan.findings, plan.edits


def test_no_change_of_an_input_leaves_a_stale_build(fleet, kustomize, tmp_path, isolated_git):
    def agent(name, key="first"):
        return daemonset(name, tolerations=[GPU, exists(key)])

    def component(key):
        return {"kind": "Component", "patches": [setting("composed", GPU, exists(key))]}

    def operations(key):
        return [{"op": "add", "path": f"{LIST}/-", "value": exists(key)}]

    def link(target):
        (fleet.root / "plain/link.yaml").unlink(missing_ok=True)
        (fleet.root / "plain/link.yaml").symlink_to(f"../linked/{target}.yaml")

    def push(key):
        upstream.commit({"agent.yaml": yaml.dump(agent("remote", key))})
        upstream.git("push", "-q", str(tmp_path / "served/base.git"), "main")
        for pointer in cache_folder().glob("git/*"):  # A branch is fetched again after an hour.
            os.utime(pointer, (0, 0))

    upstream = Clone.new(tmp_path / "upstream", {"kustomization.yaml": "resources: [agent.yaml]"})
    Clone.new(tmp_path / "served/base.git", bare=True)
    push("first")
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "vars"}]}
    values = [{"kind": "ConfigMap", "name": "values"}]
    checkout(fleet).write("manifests/vars.yaml", config_map("vars", "flux-system", KEY="first"))
    fleet.write(
        "manifests/sync.yaml",
        flux_kustomization("built", "./built", postBuild=variables),
        flux_kustomization("plain", "./plain"),
    )
    fleet.write("built/agents.yaml", agent("patched"), agent("composed"), agent("filled", "${KEY}"))
    fleet.write("built/release.yaml", helm_release(valuesFrom=values), agent("open", "${OTHER}"))
    fleet.write("built/patch.yaml", operations("patch"))
    fleet.write("built/values.yaml", {"tolerations": [GPU]})
    fleet.write("component/kustomization.yaml", component("first"))
    fleet.write("plain/agent.yaml", agent("plain")).write("plain/old.yaml", agent("old"))
    fleet.write("plain/custom.yaml", thing("example.com/v1", "Probe", "probe", spec={"at": [GPU]}))
    fleet.write("linked/a.yaml", agent("a")).write("linked/b.yaml", agent("b"))
    link("a")
    operator = {"group": "example.com", "kind": "Probe", "lists": [{"path": "spec.at"}]}
    changes = {
        "nothing": lambda: None,
        "a resource": lambda: fleet.write("plain/agent.yaml", agent("plain", "other")),
        "a patch": lambda: fleet.write("built/patch.yaml", operations("other")),
        "a component": lambda: fleet.write("component/kustomization.yaml", component("other")),
        "a new file": lambda: fleet.write("plain/new.yaml", agent("new")),
        "a file less": (fleet.root / "plain/old.yaml").unlink,
        "an ignore file": lambda: fleet.write(".sourceignore", "new.yaml"),
        "a generator's file": lambda: fleet.write(
            "built/values.yaml", {"tolerations": [GPU, EDGE]}
        ),
        "a variable": lambda: fleet.write(
            "manifests/vars.yaml", config_map("vars", "flux-system", KEY="other")
        ),
        "a link": lambda: link("b"),
        "a remote base": lambda: push("other"),
        "the catalogue": lambda: fleet.configure(catalog={"operators": [operator]}),
        "the config": lambda: fleet.configure(variables={"OTHER": "other"}),
        "kustomize": lambda: kustomize.script(after="| sed 's/^v/v1/; s/key: other/key: first/'"),
    }
    with git_over_http(tmp_path / "served", "token") as address:
        remote = f"{address}/base.git?ref=main".replace("//", "//git:token@", 1)
        kustomization = {
            "resources": ["agents.yaml", "release.yaml", remote],
            "components": ["../component"],
            "patches": [{"path": "patch.yaml", "target": {"name": "patched"}}],
            "configMapGenerator": [
                {"name": "values", "namespace": "system", "files": ["values.yaml"]}
            ],
            "generatorOptions": {"disableNameSuffixHash": True},
        }
        fleet.write("built/kustomization.yaml", kustomization)
        before = None
        for what, change in changes.items():
            change()
            now = seen(fleet, remember=True)
            assert now == seen(fleet, remember=False) != before, what
            before = now
        assert len(now[0]) == 9
        kustomize.builds()
        assert seen(fleet, remember=True) == now
        assert kustomize.builds() == []


def test_no_secret_is_in_the_cache(fleet, kustomize):
    names = ("plain", "encoded", "literal", "quoted", "file", "env", "line", "value", "key", "map")
    secret = {name: f"hunter2-{name}-{'z' * 60}" for name in (*names, "pod", "variable", "patch")}
    encoded = base64.b64encode(secret["encoded"].encode()).decode()
    plain, pod = {"a": secret["plain"], "image": "user-PASSWORD"}, daemonset(tolerations=[GPU])
    env = [{"name": "A", "value": secret["pod"]}, {"name": "B", "value": "x${B}"}]
    pod["spec"]["template"]["spec"]["containers"][0]["env"] = env
    values = {"a": secret["value"], secret["key"]: 1, "pin": 918273645, "tolerations": [GPU]}
    patch = [{"op": "add", "path": "/stringData/b", "value": secret["patch"]}]
    generated = {
        "literals": [f"a={secret['literal']}", f'b="{secret["quoted"]}"'],
        "files": ["file.txt", "file.bin"],
        "envs": ["file.env"],
    }
    variables = {"substitute": {"B": secret["variable"]}}
    checkout(fleet).chart(template())
    fleet.write("manifests/sync.yaml", flux_kustomization("apps", "./apps", postBuild=variables))
    fleet.write(
        "apps/all.yaml",
        thing("v1", "Secret", "s", stringData=plain, data={"c": encoded}),
        config_map("map", a=secret["map"]),
        helm_release(
            values=values, postRenderers=[{"kustomize": {"patches": [setting("agent", GPU)]}}]
        ),
        pod | {"metadata": {"name": "pod"}},
    )
    fleet.write(
        "apps/folded.yaml",
        yaml.dump(config_map("folded")).replace("{}", "\n  a: >-\n    x(\n      y\n    )"),
    )
    fleet.write("apps/file.txt", f"{secret['file']}\n").write("apps/file.bin", b"\xff\xfehunter2")
    fleet.write("apps/file.env", f"# note\r\n  C={secret['env']}\r\n{secret['line']}\r\n".encode())
    kustomization = {
        "resources": ["all.yaml", "folded.yaml"],
        "patches": [{"patch": yaml.dump(patch), "target": {"name": "s"}}],
        "images": [{"name": "example.com/agent", "newTag": "2"}],
        "secretGenerator": [{"name": "made", **generated}],
        "configMapGenerator": [{"name": "made", **generated}],
    }
    fleet.write("apps/kustomization.yaml", kustomization)
    assert fleet.findings() == []
    assert len(kustomize.builds()) == 2
    assert fleet.findings() == []
    assert kustomize.builds() == []

    # A value that kustomize puts together could be stored only as it is.
    for name, path in (("map", "data.a"), ("map", "metadata.name"), ("s", "stringData.image")):
        target = {"select": {"name": name}, "fieldPaths": [path]}
        target["options"] = {"delimiter": "-", "index": 1}
        source = {"name": "s", "fieldPath": "stringData.a"}
        replacements = [{"source": source, "targets": [target]}]
        copying = {"resources": ["all.yaml"], "replacements": replacements}
        fleet.write("apps/kustomization.yaml", copying)
        assert fleet.findings() == fleet.findings() == []
        assert len(kustomize.builds()) == 2

    files = [path for path in cache_folder().rglob("*") if path.is_file()]
    stored = b"".join(path.read_bytes() for path in files)
    assert b'"example.com/agent:2"' in stored
    for text in (b"hunter2", b"aHVudGVy", b"bnRlcj", b"zzz", b"enp6", b"918273645"):
        assert text not in stored
