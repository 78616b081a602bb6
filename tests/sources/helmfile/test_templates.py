"""What is unknown in a helmfile's templates, and where their lists are written."""

import pytest

from gitops.render.helm import Helm
from gitops.render.renderer import default_cache
from gitops.sources.helmfile.environments import declared
from tests.support.builders import template
from tests.support.deployers import EDGE, GPU, checkout, complaint, edited

FILE, VALUES = "helmfile.yaml.gotmpl", "app.yaml.gotmpl"
RELEASES = f"releases:\n  - name: app\n    chart: ./charts/app\n    values: [{VALUES}]\n"
COVERED = "tolerations: [{operator: Exists, key: nvidia.com/gpu}]\n"
ENVIRONMENTS = "environments:\n  prod: {values: [prod.yaml]}\n  lab: {values: [lab.yaml]}\n---\n"


@pytest.fixture
def fleet(fleet):
    return checkout(fleet, FILE).write(FILE, RELEASES).write(VALUES, COVERED)


def codes(fleet):
    return [code for code, _ in fleet.findings()]


def test_unknowns_that_decide_nothing_are_silent_and_nothing_is_run_or_stored(
    fleet, tmp_path, monkeypatch
):
    ran = tmp_path / "ran"
    text = f"""{COVERED}password: correct-horse-{{{{ add 1 1 }}}}
token: {{{{ exec "touch" (list "{ran}") | b64enc | quote }}}}
replicas: {{{{ env "REPLICAS" | default 2 }}}}
{{{{- if eq (requiredEnv "TIER") "big" }}}}
resources: {{limits: {{cpu: {{{{ fetchSecretValue "ref+vault://a" }}}}}}}}
{{{{- end }}}}
"""
    assert codes(fleet.write(VALUES, text)) == []
    assert not ran.exists()
    charts, render = [], Helm.template
    monkeypatch.setattr(
        Helm, "template", lambda *given: charts.append(given[1].digest) or render(*given)
    )
    assert codes(fleet) == []
    assert len(charts) == len(set(charts)) > 0
    stored = [file.read_bytes() for file in default_cache().glob("facts/*")]
    assert stored
    assert not any(b"correct-horse" in entry for entry in stored)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ('tolerations: [{key: {{ env "K" | default "a" | quote }}}]', ":2: tolerations decides"),
        ('nodeSelector:\n  {{- exec "a" list | nindent 2 }}', ":2: nodeSelector decides"),
        (
            '{{ $a := "" }}{{ if and (env "A") true }}{{ else if env "B" }}{{ $a = "b" }}{{ end }}'
            "\n{{ with $a }}nodeSelector: {pool: {{ . }}}{{ end }}",
            "nodeSelector.pool decides",
        ),
        ('sets: [{nodeSelector: {a: {{ env "A" }}}}]', ":2: sets[0].nodeSelector decides"),
        ("b: {{ .Values.b.c }}", ":2: this template needs Values.b.c, which the environment"),
        ('b: {{ required "give b" "" }}', ":2: this template fails: give b."),
        ("b: {{ nothing 1 }}", ':2: this template fails: function "nothing" not defined'),
        ("b: {{ div 1 0 }}", ":2: this template fails: integer divide by zero"),
        ("b: {{ (list 1 }}", ":2: this template lacks a `)`"),
        ('b: {{ readFile "../../x" }}', ":2: in readFile, "),
        ('b: {{ "[" }}\nc: d', "in what this template prints"),
    ],
)
def test_what_cannot_be_told_is_unreadable_at_its_line(fleet, text, said):
    assert said in (found := complaint(fleet.write(VALUES, f"a: 1\n{text}\n")))
    assert found.startswith(VALUES)


def test_a_variable_or_a_later_layer_settles_an_unknown_list(fleet):
    fleet.write(VALUES, 'tolerations: [{operator: Exists, key: {{ env "KEY" }}}]')
    assert codes(fleet.configure(variables={"KEY": "nvidia.com/gpu"})) == []
    fleet.configure(variables={}).write("later.yaml", COVERED)
    assert codes(fleet.write(FILE, RELEASES.replace("]", ", later.yaml]"))) == ["dead-value"]


def test_an_unknown_switch_matters_only_for_an_agent(fleet):
    fleet.chart("{{ if .Values.agent.enabled }}\n" + template() + "{{ end }}")
    fleet.write(VALUES, COVERED + 'agent: {enabled: {{ env "AGENT" | default false }}}')
    fleet.chart(template("Deployment", "web"), at="charts/web").chart(template(), at="charts/logs")
    fleet.write("covered.yaml", COVERED)
    optional = (
        "  - {name: web, chart: ./charts/web}\n"
        "  - {name: logs, chart: ./charts/logs, values: [covered.yaml]}\n"
    )
    fleet.write(FILE, f'{RELEASES}{{{{ if env "MORE" }}}}\n{optional}{{{{ end }}}}')
    found = {one.workload.name: one.message for one in fleet.plan().findings}
    assert found.keys() == {"app", "logs"}
    assert "by agent.enabled" in found["app"]
    assert "whether it is installed" in found["logs"]


def test_an_absent_file_of_secrets_holds_what_the_chart_asks_for(fleet):
    needs = '# {{ .Values.login.name }}\n# {{ required "a site" .Values.site }}\n'
    fleet.chart(needs + "{{ if .Values.apiKey }}\n" + template() + "{{ end }}")
    state = "environments: {default: {secrets: [absent.yaml]}}\n---\n"
    fleet.write(FILE, f"{state}{RELEASES}    secrets: [secrets/app.yaml]\n")
    fleet.write(VALUES, "user: {{ .Values.database.login }}\n")
    assert fleet.findings() == [("gap", "agent")]


def test_a_plain_part_of_a_template_is_edited_around_its_actions(fleet):
    before = (
        '{{- $a := "x" }}\r\nname: {{ .Release.Name | quote }}\r\nresources:\r\n'
        '  {{- dict "a" 1\r\n | toYaml | nindent 2 }}\r\ntolerations:\r\n  - key: edge\r\n'
        "    operator: Exists\r\n%s{{- if true }}\r\nb: 1\r\n{{- end }}\r\n"
    )
    assert edited(fleet.write(VALUES, before % "")) == [VALUES]
    after = (fleet.root / VALUES).read_bytes().decode()
    start, end = before.split("%s")
    assert after.startswith(start + "  - key: nvidia.com/gpu")
    assert after.endswith(end)


def test_inline_values_of_a_templated_helmfile_are_edited(fleet):
    inline = "\n      - site: {{ .Environment.Name }}\n        tolerations: []"
    assert edited(fleet.write(FILE, RELEASES.replace(f" [{VALUES}]", inline))) == [FILE]
    assert "site: {{ .Environment.Name }}\n" in fleet.read(FILE)


@pytest.mark.parametrize("listed", [[], [EDGE]])
def test_a_list_from_the_environment_is_edited_there_and_not_in_a_shared_layer(fleet, listed):
    fleet.write(FILE, ENVIRONMENTS + RELEASES.replace("]", ", shared.yaml]"))
    fleet.write("prod.yaml", {"app": {"tolerations": listed}}).write("shared.yaml", {"a": 1})
    fleet.write("lab.yaml", {"app": {"tolerations": [EDGE]}})
    block = "tolerations:\n  {{- toYaml . | nindent 2 }}"
    fleet.write(VALUES, "{{- with .Values.app.tolerations }}\n" + block + "\n{{- end }}\n")
    assert edited(fleet.configure(helmfile={"environment": "prod"})) == ["prod.yaml"]
    assert fleet.load("prod.yaml") == {"app": {"tolerations": [*listed, GPU]}}
    assert codes(fleet) == []


def test_a_computed_list_is_overridden_only_by_the_environments_own_file(fleet):
    state = ENVIRONMENTS + RELEASES.replace("]", ", '%s.app.yaml']")
    fleet.write("prod.yaml", {"key": "edge"}).configure(helmfile={"environment": "prod"})
    fleet.write(VALUES, "tolerations: [{key: {{ .Values.key }}, operator: Exists}]\n")
    fleet.write("shared.app.yaml", {"a": 1}).write("prod.app.yaml", {"a": 1})
    assert codes(fleet.write(FILE, state % "shared")) == ["gap", "no-path"]
    assert edited(fleet.write(FILE, state % "{{ .Environment.Name }}")) == ["prod.app.yaml"]


def test_a_cluster_has_to_name_an_environment_that_exists(fleet):
    fleet.write(FILE, ENVIRONMENTS + RELEASES)
    assert declared(fleet.read(FILE)) == ["prod", "lab"]
    (found,) = fleet.plan().findings
    assert (found.code, found.snippet.split()) == (
        "unjudged",
        ["helmfile:", "environment:", "prod"],
    )
    assert "no environment live, only prod and lab" in complaint(
        fleet.configure(helmfile={"environment": "live"})
    )


@pytest.mark.parametrize("text", ['%s{{ exec "more" list }}', '%s  - {{ exec "more" list }}'])
def test_releases_that_a_command_prints_are_unreadable(fleet, text):
    assert complaint(fleet.write(FILE, text % RELEASES)).startswith(f"{FILE}:5: git does not")


def test_no_shared_list_overrides_a_block_that_another_environment_may_fill(fleet):
    fleet.write(FILE, ENVIRONMENTS + RELEASES.replace("]", ", shared.yaml]"))
    fleet.write("prod.yaml", {"app": {"a": 1}}).write("shared.yaml", {"a": 1})
    fleet.write(VALUES, "{{ toYaml .Values.app }}").configure(helmfile={"environment": "prod"})
    assert codes(fleet) == ["gap", "no-path"]


LAB_ONLY = '{{- if eq .Environment.Name "lab" }}\n      - lab.yaml\n{{- end }}'
BLOCK = "{{ toYaml (dict .Environment.Name 1) }}"


def listing(*items):
    lines = (item if item.startswith("{{-") else f"      - {item}" for item in items)
    return RELEASES.replace(f" [{VALUES}]", "\n" + "\n".join(lines))


@pytest.mark.parametrize(
    ("environment", "items", "files"),
    [
        ("prod", [LAB_ONLY, "shared.yaml"], []),
        ("prod", [LAB_ONLY, "{a: 1}"], []),
        ("lab", [LAB_ONLY, "shared.yaml"], ["lab.yaml"]),
        ("prod", ["shared.yaml", LAB_ONLY], ["shared.yaml"]),
        ("prod", ["block.gotmpl", "shared.yaml"], []),
        ("lab", ["'{{ .Environment.Name }}.yaml'", VALUES], ["lab.yaml"]),
    ],
)
def test_no_new_list_overrides_that_of_another_environment(fleet, environment, items, files):
    fleet.write(FILE, "environments:\n  {{ .Environment.Name }}: {}\n---\n" + listing(*items))
    fleet.write("lab.yaml", {"a": 1}).write("shared.yaml", {"a": 1}).write("block.gotmpl", BLOCK)
    plan = fleet.write(VALUES, f"b:\n  {BLOCK}\n").configure(helmfile={"environment": environment})
    plan = plan.plan()
    assert [edit.file for edit in plan.edits] == files
    assert [one.code for one in plan.findings] == ["gap"] + ["no-path"] * (not files)


def test_no_new_list_overrides_that_of_another_helmfile(fleet):
    fleet.write(FILE, listing("own.yaml", "shared.yaml")).write("own.yaml", {"a": 1})
    fleet.write("other.yaml.gotmpl", listing("other.yaml", "shared.yaml", LAB_ONLY))
    assert edited(fleet.write("shared.yaml", {"a": 1})) == ["own.yaml"]


def test_a_new_list_follows_a_condition_that_ends_the_file(fleet):
    before = "a: 1\n{{- if false }}\nb: 2\n{{- end }}\n"
    assert edited(fleet.write(VALUES, before)) == [VALUES]
    assert fleet.read(VALUES).startswith(f"{before}tolerations:\n")


@pytest.mark.parametrize(("typed", "bare"), [("True", True), ("FALSE", False), ("off", False)])
def test_a_state_value_of_the_config_is_a_boolean_in_any_spelling(fleet, typed, bare):
    fleet.write(VALUES, f"{{{{ if not .Values.bare }}}}{COVERED}{{{{ end }}}}\nsite: a\n")
    cluster = f"clusters: [{{name: a, helmfile: {{values: {{bare: {typed}}}}}}}]\n"
    fleet.write("poolsync.yaml", fleet.read("poolsync.yaml") + cluster)
    assert ("gap" in codes(fleet)) == bare


def test_a_nested_helmfile_has_what_it_inherits(fleet):
    parent = """\
        environments: {prod: {values: [{key: edge}]}}
        templates: {usual: {chart: ./charts/app, values: [app.yaml.gotmpl]}}
        helmDefaults: {postRenderer: ./patch}
        helmfiles: [{path: nested.yaml, inherits: [environments, templates%s]}]
        """
    fleet.write("nested.yaml", {"releases": [{"name": "app", "inherit": [{"template": "usual"}]}]})
    fleet.write(VALUES, "site: {{ .Values.key }}\n").configure(helmfile={"environment": "prod"})
    assert fleet.write(FILE, parent % "").findings() == [("gap", "agent")]
    assert "postRenderer" in complaint(fleet.write(FILE, parent % ", helmDefaults"))
    assert f'{FILE}:4: "hooks" cannot be' in complaint(fleet.write(FILE, parent % ", hooks"))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        (f"{RELEASES}    labels: [a]\n", ":5: labels must be a mapping"),
        (f"environments: {{default: {{values: [null]}}}}\n{RELEASES}", ":1: this item is empty"),
        ("environments: {default: {values: [./x.yaml]}}\n", ":1: x.yaml does not exist. Correct"),
        ("helmfiles: [./x.yaml]\n", ":1: x.yaml does not exist. Correct"),
        (f"a: {{{{ 1 }}}}\n--- # next\n{RELEASES}", ":1: this template prints several documents"),
    ],
)
def test_a_mistyped_helmfile_is_unreadable_at_its_line(fleet, text, said):
    assert FILE + said in complaint(fleet.write(FILE, text))


def test_an_outcome_that_fails_on_an_unknown_is_not_passed_over(fleet):
    more = '{{ if env "MORE" }}{{ exec "more" list | fromYaml | merge dict | toYaml }}{{ end }}'
    assert complaint(fleet.write(VALUES, COVERED + more)).startswith(f"{VALUES}:2:")


def test_a_finding_without_an_edit_has_the_line_from_before_the_other_edits(fleet):
    assigned = "  - {name: b, chart: ./charts/b, set: [{name: 'tolerations[0].key', value: a}]}\n"
    fleet.chart(template(name="other"), at="charts/b")
    plan = fleet.write(FILE, listing("tolerations: []") + assigned).plan()
    assert [one.place.line for one in plan.findings if one.code == "no-path"] == [6]
    assert [one.place.line for one in plan.remaining if one.code == "no-path"] == [9]
