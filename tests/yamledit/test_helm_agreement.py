"""The reader and the emitter, against what Helm 3 and 4 really read."""

import json
import subprocess

import pytest

from gitops.yamledit.documents import parse_text
from gitops.yamledit.emit import dump

SCALARS = """
    y Y n N yes No ON off oN true False tRUE ~ null Null nULL = 0 -0 +1 1_000 1__0 _1 017 0o17 0O17
    08 -09 0x1F 0X1f -0x1f 0xg 0b11 0b2 1e3 1E+3 1e-3 1e999 1. 1.10 .5 -.5 ._5 .5_0 1.2.3 . + 1:30
    1:30:00 2024-01-01 2024-01-01T10:00:00Z 99999999999999999999999 ${VAR} a#b a:b
""".split()  # noqa: SIM905

STRUCTURES = """
tags: [!!str 1, !!int "2", !!float 3, !!bool "yes", !!null "", !!binary aGk=, !own 4, ! 5]
keys: {on: a, 0x10: b, 1.10: c, 1e3: d, 3.14159265358979: e, "off": f, =: g}
duplicate: {a: {b: 1}, a: {c: 2}}
redefined: [&r 1, *r, &r 2, *r, &r [&r 3], *r]
one: &one {a: 1, b: 1}
two: &two {a: 2, c: 2}
child: &child {<<: *one, a: 3}
keyAboveMerge: {a: 0, <<: *one}
mergeList: {<<: [*one, *two], b: 5}
mergeTwice: {<<: *one, <<: *two}
diamond: {<<: [*one, *child]}
inline: {<<: {a: 1}}
quotedMerge: {"<<": *one}
"""


@pytest.fixture(params=["helm", "helm3"])
def read_by_helm(request, tmp_path):
    (tmp_path / "templates").mkdir()
    (tmp_path / "Chart.yaml").write_text("apiVersion: v2\nname: echo\nversion: 1.0.0\n")
    (tmp_path / "templates/values.yaml").write_text("hex: x{{ toJson .Values | printf `%x` }}\n")

    def read(text):
        command = [request.param, "template", tmp_path, "--values", "-"]
        output = subprocess.run(command, input=text.encode(), capture_output=True, check=True)
        return json.loads(bytes.fromhex(output.stdout.decode().split("hex: x")[1]))

    return read


def test_the_reader_agrees_with_helm(read_by_helm):
    text = STRUCTURES + "scalars:\n" + "".join(f"- {scalar}\n" for scalar in SCALARS)
    ours, helms = parse_text(text, "v.yaml")[0].value, read_by_helm(text)
    # As JSON, because in Python `True == 1`.
    assert json.dumps(ours, sort_keys=True, indent=1) == json.dumps(helms, sort_keys=True, indent=1)


def test_helm_reads_back_what_is_dumped(read_by_helm):
    strings = [*SCALARS, "", "<<", " a", "a\nb\n", " a\nb", "\ta\nb", "a\u2028b\x85", "é😀", "- a"]
    value = {"strings": strings, "keys": dict.fromkeys(strings, 1), "others": [1, 1.5e-9, True, {}]}
    assert read_by_helm(dump(value)) == value
