import pytest
import yaml

from tests.support.builders import daemonset, exists, gpu_pool, pool, template
from tests.support.deployers import (
    EDGE,
    GPU,
    HARD_CODED,
    URL,
    application,
    application_set,
    checkout,
    complaint,
    edited,
    pod_patch,
)

APP = "manifests/app.yaml"
LISTED = {"tolerations": [EDGE]}
MENDED = {"tolerations": [EDGE, GPU]}
NAMED = template(name="{{ .Release.Name }}")


@pytest.fixture
def fleet(fleet):
    return checkout(fleet)


def helm_of(fleet):
    return fleet.load(APP)["spec"]["source"]["helm"]


def test_values_object_hides_the_string_whole(fleet):
    helm = {"values": yaml.dump({"tolerations": [exists()]}), "valuesObject": {"level": 1}}
    fleet.write(APP, application(helm=helm)).sync()
    assert helm_of(fleet) == helm | {"valuesObject": {"level": 1, "tolerations": [GPU]}}


def test_an_application_without_values_gets_some(fleet):
    fleet.write(APP, application()).sync()
    assert helm_of(fleet) == {"valuesObject": {"tolerations": [GPU]}}


@pytest.mark.parametrize("name", ["../../values/app.yaml", "/values/$ARGOCD_APP_NAME.yaml"])
def test_the_value_file_that_sets_the_list_is_edited(fleet, name):
    helm = {"valueFiles": [name, "absent.yaml"], "values": "level: 1\n"}
    assert "absent.yaml does not exist" in complaint(
        fleet.write("values/app.yaml", LISTED).write(APP, application(helm=helm))
    )
    fleet.write(APP, application(helm=helm | {"ignoreMissingValueFiles": True}))
    assert edited(fleet) == ["values/app.yaml"]


def test_values_come_from_another_source_by_its_ref(fleet):
    chart = {"repoURL": "registry.example.com/charts", "chart": "app", "targetRevision": "1.0.0"}
    chart["helm"] = {"valueFiles": ["$values/values/app.yaml"]}
    fleet.write(APP, application(sources=[chart, {"repoURL": URL, "ref": "values"}]))
    fleet.write("values/app.yaml", LISTED).configure(mirrors={"app": "charts/app"})
    assert edited(fleet) == ["values/app.yaml"]
    assert fleet.rendered() == {"agent": [EDGE, GPU]}


def test_a_file_that_an_unreadable_application_shares_is_not_edited(fleet):
    helm = {"valueFiles": ["/values/app.yaml"]}
    fleet.write("charts/bad/Chart.yaml", {"name": "bad", "dependencies": [{"name": "absent"}]})
    fleet.write(APP, application(helm=helm), application("bad", path="charts/bad", helm=helm))
    assert [edit.file for edit in fleet.write("values/app.yaml", LISTED).plan().edits] == [APP]


def test_a_list_of_parameters_has_no_path(fleet):
    parameters = [{"name": f"tolerations[0].{key}", "value": text} for key, text in EDGE.items()]
    plan = fleet.write(APP, application(helm={"parameters": parameters})).plan()
    assert [finding.code for finding in plan.findings] == ["gap", "no-path"]
    assert "set by parameters" in plan.findings[1].message
    assert not plan.edits


def test_a_parameter_that_changes_one_entry_leaves_the_list_editable(fleet):
    parameters = [{"name": "tolerations[0].key", "value": "other"}]
    fleet.write(APP, application(helm={"valuesObject": LISTED, "parameters": parameters})).sync()
    assert helm_of(fleet)["valuesObject"] == MENDED
    (coverage,) = fleet.plan().clusters[0].coverage
    assert coverage.workload.declared[0].key == "other"


def test_an_application_takes_no_patch_for_a_chart(fleet):
    fleet.chart(HARD_CODED).write(APP, application())
    assert fleet.findings() == [("gap", "agent"), ("no-path", "agent")]


def test_an_applications_own_patch_wins_over_the_kustomization(fleet):
    fleet.write("base/agent.yaml", daemonset(tolerations=[exists("base")]))
    fleet.write("base/kustomization.yaml", {"resources": ["agent.yaml"]})
    patches = [{"patch": yaml.dump(pod_patch(**LISTED))}]
    fleet.write(APP, application(path="base", kustomize={"namePrefix": "a-", "patches": patches}))
    assert fleet.findings() == [("gap", "a-agent")]
    assert edited(fleet) == [APP]


def test_an_app_of_apps_is_followed_and_read_once(fleet):
    directory = {"recurse": True, "exclude": "{old/*,draft.yaml}"}
    fleet.write("manifests/root.yaml", application("root", path="manifests"))
    fleet.write(APP, application(path="plain", directory=directory))
    fleet.write("plain/deep/agent.yaml", daemonset()).write("plain/old/x.yaml", daemonset("old"))
    assert fleet.findings() == [("gap", "agent")]


def test_applications_that_a_chart_renders_are_followed(fleet):
    child = application(helm={"valueFiles": ["/values/app.yaml"]})
    fleet.chart(yaml.dump(child), at="charts/apps").write("values/app.yaml", LISTED)
    assert edited(fleet.write(APP, application("root", path="charts/apps"))) == ["values/app.yaml"]


def test_each_cluster_judges_the_applications_that_deploy_to_it(fleet):
    fleet.chart(NAMED).write(APP, application("a", to="east"), application("b", to="west-1"))
    fleet.pools(pool(), gpu_pool())
    fleet.configure(clusters=[{"name": "east", "destinations": ["east"]}, {"name": "west"}])
    found = [(finding.cluster, finding.workload.name) for finding in fleet.plan().findings]
    assert found == [("east", "a"), ("west", "b")]


def test_in_cluster_is_the_server_beside_argo(fleet):
    app = application()
    app["spec"]["destination"] = {"server": "https://kubernetes.default.svc"}
    fleet.write(APP, app).configure(destinations=["in-cluster"])
    assert fleet.findings() == [("gap", "agent")]


def test_a_list_generator_shares_its_template(fleet):
    generators = [{"list": {"elements": [{"team": "a"}, {"team": "b"}]}}]
    app = application("{{ team }}", helm={"valuesObject": {"team": "{{team}}", **LISTED}})
    fleet.chart(NAMED).write(APP, application_set(generators, app))
    assert fleet.findings() == [("gap", "a"), ("gap", "b")]
    assert edited(fleet) == [APP]
    helm = fleet.load(APP)["spec"]["template"]["spec"]["source"]["helm"]
    assert helm["valuesObject"] == {"team": "{{team}}", **MENDED}


def test_bare_placeholders_in_a_string_of_values_survive(fleet):
    values = "team: {{ team }}\nnames:\n  - {{team}}-x\n"
    app = application(helm={"values": values})
    text = yaml.dump(application_set([{"list": {"elements": [{"team": "a"}]}}], app))
    fleet.write(APP, text).sync()
    new = fleet.load(APP)["spec"]["template"]["spec"]["source"]["helm"]["values"]
    assert new.startswith(values)
    assert yaml.safe_load(new.removeprefix(values)) == {"tolerations": [GPU]}


def test_a_string_of_values_with_conditions_gets_the_snippet(fleet):
    app = application(helm={"values": "{{- if .team }}\nteam: {{ .team }}\n{{- end }}\n"})
    fleet.write(
        APP, application_set([{"list": {"elements": [{"team": "a"}]}}], app, goTemplate=True)
    )
    _, stuck = fleet.plan().findings
    assert (stuck.code, stuck.place.file) == ("no-path", APP)
    assert yaml.safe_load(stuck.snippet) == {"tolerations": [GPU]}


def test_a_git_generator_finds_folders(fleet):
    for name in ("a", "b", "skipped"):
        fleet.write(f"apps/{name}/agent.yaml", daemonset(name))
    folders = [{"path": "apps/*"}, {"path": "apps/skipped", "exclude": True}]
    generators = [{"git": {"repoURL": URL, "directories": folders}}]
    fleet.write(APP, application_set(generators, application("{{path.basename}}", path="{{path}}")))
    assert edited(fleet) == ["apps/a/agent.yaml", "apps/b/agent.yaml"]


def test_a_matrix_of_git_files_in_go_templates(fleet):
    fleet.write("teams/ml/config.json", '{"team": {"name": "ML"}}').write("teams/ml/v.yaml", LISTED)
    files = {"git": {"repoURL": URL, "files": [{"path": "teams/**/config.json"}]}}
    tiers = {"list": {"elements": [{"tier": "{{ .path.basename }}1"}, {"tier": "no"}]}}
    tiers["selector"] = {
        "matchExpressions": [{"key": "tier", "operator": "NotIn", "values": ["no"]}]
    }
    app = application(
        "{{ .team.name | lower }}-{{ .tier }}", helm={"valueFiles": ["/{{ .path.path }}/v.yaml"]}
    )
    generators = [{"matrix": {"generators": [files, tiers]}}]
    fleet.chart(NAMED).write(APP, application_set(generators, app, goTemplate=True))
    assert fleet.findings() == [("gap", "ml-ml1")]
    assert edited(fleet) == ["teams/ml/v.yaml"]


def test_a_live_generator_is_unreadable_until_the_config_answers_for_it(fleet):
    clusters = {"clusters": {"selector": {"matchLabels": {"env": "prod"}}}}
    extra = {"list": {"elements": [{"name": "east", "suffix": "x"}]}}
    generators = [{"merge": {"mergeKeys": ["name"], "generators": [clusters, extra]}}]
    fleet.chart(NAMED).write(APP, application_set(generators, application("{{name}}-{{suffix}}")))
    assert "the clusters generator asks Argo CD for its clusters" in complaint(fleet)
    known = [{"name": "east"}, {"name": "lab", "metadata": {"labels": {"env": "test"}}}]
    assert fleet.configure(applicationSets={"agents": known}).findings() == [("gap", "east-x")]


@pytest.mark.parametrize(
    ("source", "said"),
    [
        ({"plugin": {"name": "x"}}, "is rendered by a plugin"),
        ({"path": "charts/ap"}, "Did you mean app?"),
        ({"helm": {"values": LISTED}}, "values must be a string"),
        ({"helm": {"values": "a: ["}}, "in the values at spec.source.helm.values"),
        ({"helm": {"valueFiles": ["$other/v.yaml"]}}, "no source is called other"),
        ({"helm": {"valueFiles": "v.yaml"}}, "valueFiles must be a list"),
    ],
)
def test_what_argo_could_not_render_here_is_unreadable(fleet, source, said):
    assert said in complaint(fleet.write(APP, application(**source)))
