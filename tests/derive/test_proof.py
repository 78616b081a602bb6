"""Charts that do something else with a list than they seem to. No edit of theirs is written.

Each passes the probe's marker on faithfully, so only the proof can see what the edit would do.
"""

import pytest

from tests.support.builders import exists, from_value, gpu_pool, pool, template

LIST = from_value(".Values.tolerations")
ONCE_EDITED = '{{- if contains "nvidia.com/gpu" (toJson .Values.tolerations) }}'
UNTIL_EDITED = ONCE_EDITED + "{{- else }}"


def list_and(entry, when="{{- if true }}"):
    """The value's entries, and one of the template's own."""
    return f"""
        tolerations:
        {{{{- range .Values.tolerations }}}}
          - {{{{ toJson . }}}}
        {{{{- end }}}}
        {when}
          - {entry}
        {{{{- end }}}}
    """


def turned_down(fleet):
    """Why `sync` wrote nothing."""
    before = fleet.snapshot()
    result = fleet.run("sync", "-o", "json")
    assert (result.json["edits"], fleet.snapshot(), result.code) == ([], before, 1)
    (message,) = (f["message"] for f in result.json["remaining"] if f["code"] == "no-path")
    return message


@pytest.fixture
def fleet(fleet):
    return fleet.pools(pool(), gpu_pool())


def test_an_edit_may_change_nothing_but_tolerations(fleet):
    pod = f"{LIST}\n{ONCE_EDITED}\nnodeSelector: {{kubernetes.io/os: linux}}\n{{{{- end }}}}"
    fleet.chart(template(pod=pod), defaults={"tolerations": []}).release()
    assert "agent would change in more than its tolerations" in turned_down(fleet)


def test_an_edit_may_not_cost_an_entry_though_no_pool_needs_it(fleet):
    pod = list_and("{key: maintenance, operator: Exists}", UNTIL_EDITED)
    fleet.chart(template(pod=pod), defaults={"tolerations": []}).release()
    assert "agent would lose the entry maintenance" in turned_down(fleet)


def test_an_edit_may_not_bring_a_keyless_entry(fleet):
    pod = list_and("{operator: Exists}", ONCE_EDITED)
    fleet.chart(template(pod=pod), defaults={"tolerations": []}).release()
    assert "agent would gain a keyless entry" in turned_down(fleet)


@pytest.mark.parametrize("switch", [ONCE_EDITED, UNTIL_EDITED], ids=["on", "off"])
def test_an_edit_may_not_switch_another_workload(fleet, switch):
    other = f"{switch}\n{template('Deployment', 'web', pod='')}{{{{- end }}}}\n"
    fleet.chart(template(), other, defaults={"tolerations": []}).release()
    assert "would yield other workloads" in turned_down(fleet)


def test_an_edit_that_is_to_close_a_leak_must_close_it(fleet):
    pod = list_and("{operator: Exists}")
    fleet.chart(template("Deployment", "web", pod=pod)).release({"tolerations": [exists()]})
    assert "web would still leak" in turned_down(fleet)
