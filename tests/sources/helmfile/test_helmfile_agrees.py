"""The real helmfile renders seeded states, and poolsync must render the same objects."""

import os
import random
import subprocess

import pytest
import yaml

from gitops.config.load import load_config
from gitops.files.root import open_tree
from gitops.render.renderer import RenderOptions, open_renderer
from gitops.sources.context import SourceContext
from gitops.sources.helmfile.release import HelmfileRelease
from gitops.sources.helmfile.state import Helmfile
from gitops.sources.locations import Repositories
from gitops.sources.provenance.builds import ResourceRef
from tests.support.builders import pool

FILE = "deploy/helmfile.yaml"
ECHO = """\
kind: Echo
name: {{ .Release.Name }}
namespace: {{ .Release.Namespace }}
values: {{ toJson .Values }}
kube: {{ .Capabilities.KubeVersion.Version }}
served: {{ .Capabilities.APIVersions.Has "example.com/v1" }}
"""
VALUES = [
    *("values/a.yaml", "values/b*.yaml", "values/none.yaml", "{list: [1, 2], map: {a: inline}}"),
    *("{word: no, other: on, number: 010}", "{word: null}", "'values/{{ .Release.Name }}.yaml'"),
]
ASSIGNMENTS = [
    *("{name: word, value: 1.10}", "{name: word, value: ''}", "{name: word, value: '{a,b}'}"),
    *("{name: 'list[0]', value: 7}", "{name: map.a, value: true}", "{name: map.b, value: yes}"),
    *("{name: 'a\\.b', value: 'x,y'}", "{name: many, values: [1, 'a,b', false]}"),
]
FIELDS = [
    *("namespace: own", "installed: false", "installed: true", "kubeVersion: 1.31.0"),
    *("labels: {tier: system}", "apiVersions: [example.com/v1]"),
]
SETTINGS = [
    *("namespace: forced", "kubeVersion: 1.29.0", "apiVersions: [example.com/v1]"),
    *("commonLabels: {tier: system}", "defaultInherit: first"),
]
SELECTORS = ["tier=system", "tier!=system", "name=sub-1", "chart=echo,name!=sub-0"]


def few(rng, choices, most=2):
    """Of those that set the same key, one."""
    chosen = rng.sample(choices, rng.randint(0, most))
    return [*{one.partition(" ")[0] if choices is FIELDS else one: one for one in chosen}.values()]


def fields(rng, *own):
    lists = {"values": VALUES, "set": [*ASSIGNMENTS, "{name: other, file: values/a.yaml}"]}
    lists["setString"] = ASSIGNMENTS
    listed = [f"{key}: [{', '.join(few(rng, choices))}]" for key, choices in lists.items()]
    return f"{{{', '.join([*own, *listed, *few(rng, FIELDS)])}}}"


def releases(rng, prefix, count):
    parents = ["{template: first}", "{template: second, except: [values, labels]}"]
    own = (
        (
            f"name: {prefix}-{n}",
            "chart: ../charts/echo",
            f"inherit: [{', '.join(few(rng, parents))}]",
        )
        for n in range(count)
    )
    return "releases:\n" + "".join(f"  - {fields(rng, *one)}\n" for one in own)


def seeded(fleet, rng):
    fleet.pools(pool()).configure(manifests=[FILE])
    fleet.chart(ECHO, at="charts/echo", defaults={"map": {"own": 1}})
    for name in ("a", "b", "main-0"):
        fleet.write(
            f"deploy/values/{name}.yaml", f"list: [{name}]\nmap: {{a: {name}}}\nother: on\n"
        )
    templates = f"templates:\n  first: {fields(rng)}\n  second: {fields(rng)}\n"
    fleet.write("deploy/common.yaml", f"missingFileHandler: Debug\n{templates}")
    fleet.write("deploy/more.yaml", "\n".join([*few(rng, SETTINGS), releases(rng, "base", 1)]))
    fleet.write("deploy/sub.yaml", f"bases: [common.yaml]\n{releases(rng, 'sub', 2)}")
    selectors = ", ".join(map(repr, few(rng, SELECTORS)))
    included = f"helmfiles: [{{path: su*.yaml, selectors: [{selectors}]}}]"
    parts = [f"bases: [common.yaml, more.yaml]\n{included}", releases(rng, "main", 2)]
    return fleet.write(FILE, rng.choice(["\n", "\n---\n"]).join(parts))


def by_helmfile(fleet, home, file=FILE, *flags):
    command = ["helmfile", "template", "--quiet", "--skip-deps", f"--file={file}", *flags]
    env = {"PATH": os.environ["PATH"], "HOME": str(home), "HELMFILE_UPGRADE_NOTICE_DISABLED": "1"}
    env["REGION"] = "north"
    done = subprocess.run(command, cwd=fleet.root, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return {echo["name"]: echo for echo in filter(None, yaml.safe_load_all(done.stdout))}


def by_poolsync(fleet, file=FILE):
    tree = open_tree(fleet.root)
    with open_renderer(RenderOptions()) as renderer:
        (config,) = load_config(tree).clusters
        context = SourceContext(config, renderer, Repositories(tree, renderer))
        build = Helmfile(file, context)
        assert not build.contents(tree).findings
        refs = (ResourceRef(build, *one) for one in enumerate(build.contents(tree).objects))
        made = (HelmfileRelease(ref, context).installation(tree) for ref in refs)
        return {one.target.name: yaml.safe_load(one.render(renderer.helm)) for one in made}


@pytest.mark.parametrize("seed", range(4))
def test_helmfile_renders_the_same_objects(fleet, tmp_path, seed):
    theirs = by_helmfile(seeded(fleet, random.Random(seed)), tmp_path)
    assert theirs
    assert by_poolsync(fleet) == theirs


def test_a_release_that_switches_its_template_on_does_so_for_later_ones(fleet, tmp_path):
    inheriting = {"chart": "../charts/echo", "inherit": [{"template": "idle"}]}
    listed = [{"name": "before"}, {"name": "own", "installed": True}, {"name": "after"}]
    state = {"templates": {"idle": {"installed": False}}}
    fleet.pools(pool()).configure(manifests=[FILE]).chart(ECHO, at="charts/echo")
    fleet.write(FILE, state | {"releases": [one | inheriting for one in listed]})
    assert by_poolsync(fleet).keys() == by_helmfile(fleet, tmp_path).keys() == {"own", "after"}


TEMPLATED = {
    "helmfile.yaml.gotmpl": """\
bases: [shared/environments.yaml.gotmpl]
values: [{order: default, only: default, logs: {enabled: false}, apps: {}}]
environments:
  prod:
    values: [{order: own}]
---
templates:
  usual: &usual
    chart: ../charts/echo
    missingFileHandler: Debug
    values:
      - values/{{`{{ .Release.Name }}`}}.yaml.gotmpl
      - values/{{ .Environment.Name }}.yaml
helmfiles:
  - path: sub/helmfile.yaml.gotmpl
    values: [{handed: {{ .Values.order }}, order: handed}]
  - sub/other.yaml
releases:
  - {<<: *usual, name: main, namespace: {{ .Environment.Name }}-system, labels: {tier: one}}
  - {<<: *usual, name: logs, condition: logs.enabled}
  - {<<: *usual, name: lab, installed: {{ eq .Environment.Name "lab" }}}
  {{- range $name, $app := .Values.apps }}
  - name: {{ $name }}
    namespace: '{{`{{ .Release.Name | upper | lower }}`}}-own'
    chart: ../charts/echo
    installedTemplate: '{{`{{ ne .Release.Name "idle" }}`}}'
    valuesTemplate: [{where: '{{`{{ .Release.Namespace }}`}}'}]
    setTemplate: [{name: tag, value: '{{`{{ .Values.count }}`}}'}]
    values:
      - {{- toYaml $app | nindent 8 }}
  {{- end }}
""",
    "shared/environments.yaml.gotmpl": """\
environments:
  lab: {}
  prod:
    kubeContext: prod-context
    values: [environments/{{ .Environment.Name }}.yaml, environments/*.gotmpl]
""",
    "environments/prod.yaml": """\
{order: file, count: 1000000, ratio: 0.5, word: no, nothing: null, logs: {enabled: true},
 apps: {busy: {size: 1, list: [a, {b: c}]}, idle: {size: 2}}}
""",
    "environments/more.gotmpl": "name: {{ .Environment.Name | title }}\nword: ''\n",
    "values/prod.yaml": "plain: '{{ not a template }}'\n",
    "values/_helpers.tpl": '{{- define "both" -}}\n{{ .a }}+{{ .b | default "none" }}\n{{- end }}',
    "values/data.yaml": "{number: 3, word: off, text: '{{ .Release.Name }}'}",
    "values/main.yaml.gotmpl": """\
{{/* A comment with a ) in it. */}}
{{- $data := readFile "data.yaml" | fromYaml }}
all: {{ toJson .Values }}
own: {{ toJson .Environment.Values }}
release: {{ .Release.Name }} {{ .Release.Namespace }} {{ .Release.Labels.tier }}
chart: {{ .Release.Chart }}
context: {{ .Environment.KubeContext }}
state: {{ .StateValues.name }} {{ $.Values.count }} {{ eq .Values.count 1000000 }}
ratio: {{ .Values.ratio }}
get: {{ .Values | get "apps.busy.size" }} {{ get "a.b" "else" .Values }}
sprig: {{ sprigGet .Values "only" }}
getOrNil: {{ .Values | getOrNil "order.b" | toJson }}
nothing: {{ .Values.nothing }}
data: {{ toJson $data }}
sum: {{ add (readFile "data.yaml" | fromYaml).number 1 }}
tpl: {{ tpl $data.text . }}
files: {{ isFile "data.yaml" }} {{ isFile "." }} {{ isDir "." }} {{ readDir "../shared" }}
entries: {{ range readDirEntries "../sub" }}{{ .Name }}={{ .IsDir }},{{ end }}
include: {{ include "both" (dict "a" 1 "b" "") }} {{ template "both" dict "a" 2 "b" 3 }}
required: {{ .Values.order | required "an order" | quote }}
region: {{ env "REGION" | default "south" }} {{ requiredEnv "REGION" }}
lazy: {{ and (hasKey .Values "absent") .Values.absent }} {{ and 1 2 3 }} {{ or "" .Values.only }}
set: {{ dict "a" (dict "b" 1) | setValueAtPath "a.c" 2 | toJson }}
{{- with $app := .Values.apps.busy }}
block: |
{{ toYaml .size | indent 2 }}  end
{{- else with .Values.absent }}
{{- end }}
loop: {{ range $i := until 5 }}{{ if gt $i 2 }}{{ break }}{{ end }}{{ printf "%d}}" $i }}{{ end }}
""",
    "sub/helmfile.yaml.gotmpl": """\
environments: {prod: {values: [{order: nested, own: nested}]}}
---
releases:
  - {name: nested, chart: ../../charts/echo, values: [{{ toJson .Values }}]}
""",
    "sub/other.yaml": "releases: [{name: without-the-environment, chart: ../../charts/echo}]",
}


def test_helmfile_fills_in_templates_alike(fleet, tmp_path):
    file, flags = f"{FILE}.gotmpl", ["--environment=prod", "--state-values-set=only=given"]
    chosen = {"environment": "prod", "values": {"only": "given"}}
    fleet.pools(pool()).chart(ECHO, at="charts/echo")
    fleet.configure(manifests=[file], helmfile=chosen, variables={"REGION": "north"})
    for name, text in TEMPLATED.items():
        fleet.write(f"deploy/{name}", text)
    theirs = by_helmfile(fleet, tmp_path, file, *flags)
    assert theirs.keys() == {"main", "logs", "busy", "nested"}
    ours = by_poolsync(fleet, file)
    assert ours["main"]["values"] == theirs["main"]["values"]
    assert ours == theirs
