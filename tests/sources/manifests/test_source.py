import json

import pytest

from tests.support.builders import daemonset, db_pool, deployment, exists, pool, resource

DB = exists("dedicated", "NoSchedule")
PICKS_DB = {"nodeSelector": {"role": "db"}, "containers": [{"name": "a", "image": "a"}]}


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), db_pool())


def test_without_a_config_the_usual_folders_are_read(fleet):
    fleet.write("manifests/a/b/agent.yml", daemonset()).write("manifests/notes.txt", "{{{")

    assert fleet.findings() == [("gap", "agent")]


def test_json_stays_json_in_a_list(fleet):
    listed = {"apiVersion": "v1", "kind": "List", "items": [deployment(), daemonset()]}

    fleet.write("manifests/all.json", json.dumps(listed, indent=4)).sync()

    listed["items"][1]["spec"]["template"]["spec"]["tolerations"] = [DB]
    assert fleet.read("manifests/all.json") == json.dumps(listed, indent=4)


@pytest.mark.parametrize(
    "service",
    [
        resource("v1", "Pod", "it", **PICKS_DB),
        resource("batch/v1", "Job", "it", template={"spec": PICKS_DB}),
        resource("apps/v1", "StatefulSet", "it", template={"spec": PICKS_DB}),
        resource(
            "batch/v1", "CronJob", "it", jobTemplate={"spec": {"template": {"spec": PICKS_DB}}}
        ),
        resource("argoproj.io/v1alpha1", "Rollout", "it", template={"spec": PICKS_DB}),
        resource(
            "ray.io/v1", "RayCluster", "it", workerGroupSpecs=[{"template": {"spec": PICKS_DB}}]
        ),
    ],
    ids=lambda service: service["kind"],
)
def test_anything_with_a_pod_template_is_a_service(fleet, service):
    assert fleet.manifests(service).findings() == [("unschedulable", "it")]
    assert fleet.sync()["remaining"] == []


def test_a_pattern_in_a_policy_is_no_workload(fleet):
    policy = resource(
        "kyverno.io/v1", "ClusterPolicy", "it", pattern={"template": {"spec": PICKS_DB}}
    )

    assert fleet.manifests(policy).plan().clusters[0].coverage == ()


def test_twins_in_one_file_are_both_mended(fleet):
    (edit,) = fleet.manifests(daemonset(), daemonset()).sync()["edits"]

    assert len(edit["changes"]) == 2


def test_a_broken_file_is_named_and_the_others_are_still_mended(fleet):
    fleet.manifests(daemonset()).write("manifests/broken.yaml", "a: 1\n\tb: 2\n")

    (finding,) = fleet.sync(code=2)["remaining"]

    assert (finding["code"], finding["file"], finding["line"]) == (
        "unreadable",
        "manifests/broken.yaml",
        2,
    )
    assert fleet.tolerations() == {"agent": [DB]}


@pytest.mark.parametrize(
    ("pod", "said"),
    [
        ({"nodeSelector": {"pool": "${POOL}"}}, "holds ${POOL}, which has no value"),
        ({"tolerations": [exists("${KEY}")]}, "holds ${KEY}"),
        ({"nodeSelector": ["role"]}, "nodeSelector must be a mapping"),
    ],
)
def test_what_decides_scheduling_must_be_known(fleet, pod, said):
    result = fleet.manifests(daemonset(**pod)).run("check")

    assert result.code == 2
    assert said in result.said


def test_a_placeholder_elsewhere_is_kept(fleet):
    fleet.manifests(daemonset(image="example.com/a:${TAG}")).sync()

    assert "example.com/a:${TAG}" in fleet.read("manifests/system.yaml")


def test_an_encrypted_manifest_gets_the_snippet_and_no_edit(fleet):
    report = fleet.manifests(daemonset() | {"sops": {"mac": "ENC[...]"}}).sync(code=1)

    assert report["edits"] == []
    assert "key: dedicated" in report["findings"][1]["snippet"]


@pytest.mark.parametrize(
    ("path", "said"),
    [
        ("manifest/", "Did you mean manifests?"),
        ("manifests/*.json", "matches no file"),
        ("../elsewhere", "outside the repository"),
        ("/etc", "outside the repository"),
    ],
)
def test_a_path_that_leads_nowhere_is_blamed_on_its_line(fleet, path, said):
    fleet.write("manifests/a.yaml", daemonset())
    fleet.write("poolsync.yaml", f"pools: [pools/]\nmanifests:\n  - {path}\n")

    (finding,) = fleet.plan().findings

    assert (finding.code, str(finding.place)) == ("unreadable", "poolsync.yaml:3")
    assert said in finding.message


def test_an_object_without_a_kind_is_not_passed_over(fleet):
    agent = daemonset()
    agent["Kind"] = agent.pop("kind")

    assert fleet.pools(pool()).manifests(agent).findings() == [("unreadable", None)]
