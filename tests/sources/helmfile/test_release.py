import pytest

from tests.support.builders import template
from tests.support.deployers import EDGE, GPU, checkout, complaint, edited

FILE = "deploy/helmfile.yaml"
LISTED = {"tolerations": [EDGE]}


@pytest.fixture
def fleet(fleet):
    return checkout(fleet, "deploy").write("deploy/values/app.yaml", LISTED)


def release(**fields):
    usual = {"name": "app", "namespace": "system", "chart": "../charts/app"}
    return usual | {"values": ["values/app.yaml"]} | fields


def test_a_values_file_is_edited_and_a_release_that_is_not_installed_is_passed_over(fleet):
    fleet.write(FILE, {"releases": [release(), release(name="old", chart="no", installed=False)]})
    assert edited(fleet) == ["deploy/values/app.yaml"]
    assert fleet.rendered("charts/app", "deploy/values/app.yaml") == {"agent": [EDGE, GPU]}


def test_later_inline_values_win(fleet):
    fleet.write(FILE, {"releases": [release(values=["values/app.yaml", LISTED])]})
    assert edited(fleet) == [FILE]
    assert fleet.load(FILE)["releases"][0]["values"][1] == {"tolerations": [EDGE, GPU]}


def test_bases_templates_and_nested_helmfiles_are_followed(fleet):
    repositories = [{"name": "public", "url": "https://charts.example.com"}]
    templates = {"usual": {"values": ["values/{{`{{ .Release.Name }}`}}.yaml"]}}
    own = {"name": "app", "chart": "public/app", "inherit": [{"template": "usual"}]}
    fleet.write("deploy/base.yaml", {"repositories": repositories, "templates": templates})
    fleet.write("deploy/part.yaml", {"bases": ["base.yaml"]}, {"releases": [own]})
    fleet.write(FILE, {"helmfiles": ["part.yaml"]})
    fleet.configure(mirrors={"https://charts.example.com/": "charts"})
    assert fleet.findings() == [("gap", "agent")]
    assert edited(fleet) == ["deploy/values/app.yaml"]


def test_inherited_values_come_before_the_releases_own(fleet):
    own = release(values=[{"level": 1}], inherit=[{"template": "usual"}])
    fleet.write(FILE, {"templates": {"usual": {"values": [LISTED]}}, "releases": [own]}).sync()
    assert fleet.load(FILE)["templates"]["usual"]["values"] == [{"tolerations": [EDGE, GPU]}]
    assert fleet.load(FILE)["releases"] == [own]


def test_a_release_without_values_gets_some(fleet):
    fleet.write(FILE, {"releases": [{"name": "app", "chart": "../charts/app"}]}).sync()
    assert fleet.load(FILE)["releases"][0]["values"] == [{"tolerations": [GPU]}]


def test_what_helmfile_build_printed_is_read_and_never_written(fleet):
    fleet.write(FILE, "{{ range .Values.apps }}\nreleases:\n  - {{ . }}: [\n{{ end }}")
    fleet.configure(manifests=["built.yaml"])
    fleet.write("built.yaml", {"filepath": FILE, "releases": [release()]})
    assert [edit.file for edit in fleet.plan().edits] == ["deploy/values/app.yaml"]
    fleet.write("built.yaml", {"filepath": FILE, "releases": [release(values=[LISTED])]})
    assert fleet.findings() == [("gap", "agent"), ("no-path", "agent")]


def test_set_overrides_values(fleet):
    assignment = {"name": "tolerations[0].key", "value": "nvidia.com/gpu"}
    assert ("gap", "agent") not in fleet.write(
        FILE, {"releases": [release(set=[assignment])]}
    ).findings()


@pytest.mark.parametrize(
    ("fields", "said"),
    [
        ({"chart": "public/app"}, "public is no folder, and no repository"),
        ({"jsonPatches": ["patch.yaml"]}, "does not apply a helmfile's jsonPatches"),
        ({"dependencies": [{"chart": "more"}]}, "does not apply a helmfile's dependencies"),
        ({"condition": "app.enabled"}, "the environment default has no app.enabled"),
        ({"chart": '{{ env "CHART" }}'}, "git does not tell which chart"),
        ({"values": [{"tolerations": "ref+file://a.yaml"}]}, "tolerations decides scheduling"),
    ],
)
def test_what_needs_helmfile_itself_is_unreadable(fleet, fields, said):
    assert said in complaint(fleet.write(FILE, {"releases": [release(**fields)]}))


def test_a_printed_state_without_releases_may_come_from_outside_the_repository(fleet):
    shared = {"filepath": "../../../shared/repositories.yaml", "repositories": []}
    fleet.write(FILE, shared, {"releases": [release()]})
    assert edited(fleet) == ["deploy/values/app.yaml"]


def test_the_lock_file_chooses_within_a_range(fleet, registry):
    for version, name in (("1.0.0", "locked"), ("1.1.0", "newest")):
        registry.push("ranged", version, template(name=name))
    repositories = [{"name": "own", "url": f"{registry.host}/charts", "oci": True}]
    releases = [release(chart="own/ranged", version="~1")]
    locked = [{"name": "ranged", "version": version} for version in ("2.0.0", "1.0.0")]
    fleet.write(FILE, {"repositories": repositories, "releases": releases})
    assert fleet.write("deploy/helmfile.lock", {"dependencies": locked}).findings() == [
        ("gap", "locked")
    ]
