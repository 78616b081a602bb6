"""What Flux Operator makes of a ResourceSet and a FluxInstance, and where an edit of that goes."""

from textwrap import dedent

import pytest
import yaml

from tests.support.builders import daemonset
from tests.support.deployers import (
    EDGE,
    GPU,
    URL,
    checkout,
    complaint,
    config_map,
    edited,
    flux_kustomization,
    helm_release,
    thing,
)

API = "fluxcd.controlplane.io/v1"
SET = "manifests/set.yaml"
NAME = "<< inputs.name >>"


@pytest.fixture
def fleet(fleet):
    return checkout(fleet)


def resource_set(*resources, name="apps", **spec):
    return thing(API, "ResourceSet", name, spec={"resources": [*resources], **spec})


def provider(name, /, kind="Static", labels=None, **values):
    made = thing(
        API, "ResourceSetInputProvider", name, spec={"type": kind, "defaultValues": values}
    )
    made["metadata"]["labels"] = labels or {}
    return made


def instance(*patches, **sync):
    sync = {"kind": "GitRepository", "url": URL, "ref": "refs/heads/main", **sync}
    spec = {"sync": sync, "kustomize": {"patches": [*patches]}}
    return thing(API, "FluxInstance", "flux", "flux-system", spec=spec)


def agent(name, **pod):
    made = daemonset(name)
    made["spec"]["template"]["spec"] |= pod
    return made


def annotated(obj, **annotations):
    prefixed = {f"fluxcd.controlplane.io/{key}": value for key, value in annotations.items()}
    return obj | {"metadata": obj["metadata"] | {"annotations": prefixed}}


def names(fleet):
    plan = fleet.plan()
    assert {finding.code.value for finding in plan.findings} <= {"gap", "no-path"}, plan.findings
    return sorted(one.workload.ref.name for one in plan.clusters[0].coverage)


def test_templates_have_the_operators_functions_and_types(fleet):
    inputs = {"name": "Team A & B", "size": 2000000, "wanted": True, "deep": {"list": ["x", "z"]}}
    template = "<<- /* it's >> */ ->>\n<<- range $one := inputs.deep.list >>\n---\n"
    template += yaml.dump(daemonset("in-<< $one >>")) + "<<- end >>\n"
    made = resource_set(
        daemonset("<< inputs.name | slugify >>"),
        daemonset("n<< inputs.size >>-<< if and inputs.wanted (gt inputs.size 1) >>yes<< end >>"),
        daemonset('<< index inputs "provider" "kind" | lower >>-<< "inputs" >>'),
        config_map("rules", text="{{ $labels.pod }} {<< inputs.size >>}"),
        inputs=[inputs],
        resourcesTemplate=template,
    )
    expected = ["in-x", "in-z", "n2000000-yes", "resourceset-inputs", "team-a-and-b"]
    assert names(fleet.write(SET, made)) == expected


def test_the_first_of_an_object_wins_and_a_disabled_one_is_not_made(fleet):
    made = resource_set(
        annotated(daemonset(NAME), reconcile="<< inputs.state >>"),
        agent("shared", tolerations=[GPU]),
        inputs=[{"name": "a", "state": "enabled"}, {"name": "b", "state": "disabled"}],
        resourcesTemplate=yaml.dump(daemonset("shared")),
    )
    assert names(fleet.write(SET, made)) == ["a", "shared"]
    assert fleet.findings() == [("gap", "a")]


def test_providers_are_named_or_selected_also_if_they_are_deployed_later(fleet):
    asks = [{"name": "one"}, {"selector": {"matchLabels": {"for": "apps"}}}]
    late = flux_kustomization(
        "late", "late", postBuild={"substituteFrom": [{"kind": "Secret", "name": "x"}]}
    )
    fleet.write("late/all.yaml", provider("the-two", labels={"for": "apps"}, app="c"))
    others = late, provider("one", app="b"), provider("other", app="z")
    flat = resource_set(daemonset("<< inputs.app >>"), inputs=[{"app": "a"}], inputsFrom=asks)
    assert names(fleet.write(SET, flat, *others)) == ["a", "b", "c"]

    permuted = resource_set(
        daemonset("<< inputs.apps.app >><< inputs.one.app >><< inputs.the_two.app >>"),
        inputs=[{"app": "x"}, {"app": "w"}],
        inputsFrom=asks,
        inputStrategy={"name": "Permute"},
    )
    assert names(fleet.write(SET, permuted, *others)) == ["wbc", "xbc"]


def test_a_live_provider_is_one_unjudged_until_the_config_answers(fleet):
    asks = {"inputsFrom": [{"name": "prs"}]}
    one = resource_set(daemonset("<< inputs.app >>-<< inputs.id >>"), **asks)
    two = resource_set(daemonset(NAME), name="two", inputs=[{"name": "own"}], **asks)
    fleet.write(SET, one, two, provider("prs", "GitHubPullRequest", app="web", name="pr"))
    found = {finding.code.value: finding for finding in fleet.plan().findings}
    assert sorted(code for code, _ in fleet.findings()) == ["gap", "no-path", "unjudged"]
    assert "inputProviders:\n  prs: [" in found["unjudged"].snippet
    assert names(fleet.configure(inputProviders={"pr*": [{"id": "7"}]})) == ["own", "pr", "web-7"]


def test_an_input_of_the_config_is_a_boolean_unless_it_is_quoted(fleet):
    name = "<< if inputs.gpu >>gpu<< else >>cpu<< end >>-<< inputs.id >>"
    fleet.write(SET, resource_set(daemonset(name), inputsFrom=[{"name": "prs"}]))
    given = '[{id: 1.10, gpu: False}, {id: b, gpu: "false"}, {id: c, gpu: true}]'
    fleet.write("poolsync.yaml", f"{fleet.read('poolsync.yaml')}inputProviders: {{prs: {given}}}\n")
    assert names(fleet) == ["cpu-1.10", "gpu-b", "gpu-c"]


def test_an_unknown_kind_from_a_provider_that_git_lacks_is_unjudged(fleet):
    asks = [{"selector": {"matchLabels": {"a": "b"}}}]
    made = resource_set(thing("example.com/v1", "LogAgent", NAME), inputsFrom=asks)
    (finding,) = fleet.write(SET, made, agent("a", tolerations=[GPU])).plan().findings
    assert "that ResourceSet system/apps asks for its inputs is in none" in finding.message
    assert fleet.configure(inputProviders={"apps": []}).findings() == []


def test_an_edit_goes_to_the_template_and_keeps_its_actions(fleet):
    own = {"key": NAME, "operator": "Exists"}
    release = helm_release(f"{NAME}-chart", values={"tolerations": [own]})
    both = [{"name": "a"}, {"name": "b"}]
    text = resource_set(
        name="text", inputs=both, resourcesTemplate=yaml.dump(daemonset(f"{NAME}-text"))
    )
    fleet.write(SET, resource_set(agent(NAME, tolerations=[own]), release, inputs=both))
    assert edited(fleet.write("manifests/text.yaml", text)) == [SET, "manifests/text.yaml"]
    plain, chart = fleet.load(SET)["spec"]["resources"]
    assert plain["spec"]["template"]["spec"]["tolerations"] == [own, GPU]
    assert chart["spec"]["values"]["tolerations"] == [own, GPU]
    assert fleet.findings() == []


def test_an_edit_finds_its_document_among_the_actions_of_a_text(fleet):
    text = """\
        apiVersion: fluxcd.controlplane.io/v1
        kind: ResourceSet
        metadata: {name: apps, namespace: system}
        spec:
          inputs: [{names: [a, b], debug: false}]
          resourcesTemplate: |
            <<- range $name := inputs.names >>
            ---
            apiVersion: v1
            kind: Namespace
            metadata: {name: << $name >>}
            <<- end >>
            <<- range $name := inputs.names >>
            ---
            apiVersion: helm.toolkit.fluxcd.io/v2
            kind: HelmRelease
            metadata:
              name: agent
              namespace: << $name >>
              <<- if inputs.debug >>
              labels: {debug: "true"}
              <<- end >>
            spec:
              chart:
                spec: {chart: charts/app, sourceRef: {kind: GitRepository, name: flux-system}}
              values:
                tolerations:
                  - {key: edge, operator: Exists}
            <<- end >>
        """
    before = dedent(text)
    assert edited(fleet.write(SET, before)) == [SET]
    entry = "          - {key: nvidia.com/gpu, operator: Exists, effect: NoSchedule}  # poolsync\n"
    assert fleet.read(SET) == before.replace("Exists}\n", f"Exists}}\n{entry}")
    assert fleet.findings() == []


def test_a_list_that_is_an_input_is_edited_there(fleet):
    printed = "<< inputs.list | toJson >>"
    made = resource_set(
        agent(NAME, tolerations=printed),
        helm_release(f"{NAME}-chart", values="<< inputs.values | toYaml | nindent 4 >>"),
        inputs=[{"name": "a", "list": [EDGE], "values": {"x": 1}}],
        inputsFrom=[{"name": "more"}],
    )
    more = provider("more", list=[], values={"tolerations": [EDGE]})
    more["spec"]["defaultValues"]["name"] = "b"
    fleet.write(SET, made).write("manifests/more.yaml", more)
    assert edited(fleet) == ["manifests/more.yaml", SET]
    spec = fleet.load(SET)["spec"]
    assert spec["resources"] == made["spec"]["resources"]
    assert spec["inputs"] == [
        {"name": "a", "list": [EDGE, GPU], "values": {"x": 1, "tolerations": [GPU]}}
    ]
    given = fleet.load("manifests/more.yaml")["spec"]["defaultValues"]
    assert given == {"name": "b", "list": [GPU], "values": {"tolerations": [EDGE, GPU]}}


def test_a_list_that_a_template_computes_is_not_edited(fleet):
    made = resource_set(
        agent("a", tolerations="<< inputs.list | reverse | toJson >>"),
        inputs=[{"list": [EDGE]}],
        resourcesTemplate=yaml.dump(daemonset("b")) + '      << cat "tolerations:" "[]" >>\n',
    )
    before = fleet.write(SET, made).snapshot()
    assert [name for code, name in fleet.findings() if code == "no-path"] == ["a", "b"]
    fleet.run("sync")
    assert fleet.snapshot() == before


def test_a_copied_config_map_gives_its_variables_to_the_folder(fleet):
    variables = {"substituteFrom": [{"kind": "ConfigMap", "name": "copy"}]}
    made = resource_set(
        annotated(config_map("copy", "flux-system"), copyFrom="system/info"),
        flux_kustomization(NAME, f"apps/{NAME}", postBuild=variables),
        inputs=[{"name": "logs"}],
    )
    fleet.write(SET, annotated(made, reconcile="disabled"), config_map("info", CLUSTER="east"))
    assert names(fleet.write("apps/logs/all.yaml", daemonset("${CLUSTER}"))) == ["east"]
    assert fleet.plan().clusters[0].coverage[0].workload.suspended == "ResourceSet system/apps"
    assert edited(fleet) == ["apps/logs/all.yaml"]


def test_a_guessed_variable_does_not_decide_scheduling_through_an_input(fleet):
    hidden = {"substituteFrom": [{"kind": "Secret", "name": "absent"}]}
    made = resource_set(agent("a", nodeSelector={"pool": NAME}), inputs=[{"name": "${POOL:=x}"}])
    fleet.write(SET, flux_kustomization("sets", "sets", postBuild=hidden)).write(
        "sets/a.yaml", made
    )
    assert "${POOL} decides what it runs, and where" in complaint(fleet)


@pytest.mark.parametrize(
    ("name", "spec", "said"),
    [
        ("<< if inputs.nmae >>a<< end >>", {}, "inputs.nmae has no value"),
        ("<< inputs.name", {}, "a << that no >> closes"),
        ('<< env "HOME" >>', {}, 'function "env" not defined'),
        (NAME, {"inputs": [{"name": "a: b: c"}]}, "this template is not YAML"),
        (NAME, {"inputStrategy": {"name": "permute"}}, "Did you mean Permute?"),
    ],
)
def test_what_stops_the_operator_is_unreadable_if_it_may_run_pods(fleet, name, spec, said):
    spec = {"inputs": [{"name": "a"}]} | spec
    harmless = resource_set(config_map(name), name="settings", **spec)
    assert said in complaint(fleet.write(SET, resource_set(daemonset(name), **spec), harmless))


def test_an_instance_deploys_the_folder_that_holds_it_once_and_with_its_patches(fleet):
    patch = [{"op": "add", "path": "/spec/postBuild", "value": {"substitute": {"NAME": "east"}}}]
    patches = (
        {"target": {"kind": "Kustomization"}, "patch": yaml.dump(patch)},
        {"patch": yaml.dump(thing("apps/v1", "Deployment", "source-controller"))},
    )
    fleet.write("prod/flux.yaml", instance(*patches, path="./prod"))
    fleet.write("prod/agent.yaml", daemonset("${NAME}"))
    for listed in ("prod/", "prod/flux.yaml"):
        assert names(fleet.configure(manifests=[listed])) == ["east"]
    assert edited(fleet) == ["prod/agent.yaml"]


def test_an_artifact_is_this_repository_if_its_name_and_its_path_fit(fleet):
    source = {"kind": "OCIRepository", "name": "flux-system"}
    fleet.write("prod/apps.yaml", flux_kustomization("apps", "apps", source))
    fleet.write("apps/agent.yaml", daemonset("a"))

    def syncing(name):
        url = f"oci://registry.example.com/{name}"
        return fleet.write(SET, instance(kind="OCIRepository", url=url, path="prod"))

    assert names(syncing("fleet")) == ["a"]
    assert "mirrors as oci://registry.example.com/other," in complaint(syncing("other"))
    assert names(fleet.configure(mirrors={"OCIRepository/flux-system": "."})) == ["a"]


def test_init_lists_nothing_that_they_deploy(fleet):
    app = yaml.dump(flux_kustomization(NAME, f"./apps/{NAME}"))
    template = f"<<- if inputs.name >>\n{app}<<- end >>\n"
    fleet.write("start/flux.yaml", instance(path="prod"))
    fleet.write("prod/set.yaml", resource_set(inputs=[{"name": "a"}], resourcesTemplate=template))
    fleet.write("apps/a/agent.yaml", daemonset("a"))
    (fleet.root / "poolsync.yaml").unlink()
    fleet.run("init")
    assert "apps" not in str(fleet.load("poolsync.yaml"))
    assert fleet.findings().count(("gap", "a")) == 1


def test_objects_that_a_live_provider_gives_whole_may_run_pods(fleet):
    text = "<<- if true >>\n---\nkind: Namespace\n---\n%s<<- end >>\n"
    for more, codes in (("", []), ("<< inputs.object | toYaml >>\n", ["unjudged"])):
        made = resource_set(resourcesTemplate=text % more, inputsFrom=[{"name": "live"}])
        fleet.write(SET, made, agent("covered", tolerations=[GPU]))
        assert [code for code, _ in fleet.findings()] == codes
