"""Markdown, annotations and SARIF. Markdown is judged by what a CommonMark parser makes of it."""

import json
import re
from dataclasses import replace
from urllib.parse import unquote

import pytest
from markdown_it import MarkdownIt

from gitops.model.coverage import Coverage, Policy
from gitops.model.errors import Place
from gitops.model.findings import Code, Finding, Severity
from gitops.model.placement import Pod, Reach
from gitops.model.plan import Change, ClusterPlan, Edit, Outcome, Plan
from gitops.model.pools import Pool
from gitops.model.rules import Scope
from gitops.model.selectors import Selector
from gitops.model.workloads import Ref, Role, Workload
from gitops.planner.compare.comparison import Comparison, PoolChange, Shift
from gitops.report.ci.annotations import annotations
from gitops.report.ci.markdown import MOST_BYTES, edits_markdown, markdown
from gitops.report.ci.sarif import sarif
from tests.support.builders import daemonset, db_pool, gpu_pool, pool
from tests.support.fleet import Fleet
from tests.support.git import Clone

NOWHERE = Reach(*[frozenset()] * 5)
AWKWARD = [
    "</details><img src=x> <!--",
    "[click](https://example.com) www.example.com",
    "@team #12 !3 :tada: $x$ ~~a~~ *b* &amp;",
    "` `` a`b `c` ``` \\`",
    "x\n/merge\r# Title\n```\n::error::x\u2028/close\u202e",
]


def plan_named(text, count=1):
    """A plan and a comparison with `text` wherever the repository has a say."""
    refs = [Ref(text, text, f"{text}{number}") for number in range(count)]
    findings = tuple(
        Finding(Code.GAP, Severity.ERROR, text, ref, (text,), (), Place(text, 3), text, True, text)
        for ref in refs
    )
    change = Change(Place(text), text, outcomes=tuple(Outcome(text, r, (text,)) for r in refs))
    edit = Edit(text, b"a: 1\n", f"a: 1\n# {text}\n".encode(), (change,))
    pools = (PoolChange(text, text, None, Pool(text)),)
    shifts = tuple(Shift(text, ref, (text,), restarts=True) for ref in refs)
    comparison = Comparison(text, "abc", pools, shifts, findings, findings, findings)
    row = Coverage(Pod(Workload(refs[0], Role.AGENT), Selector()), Policy(Scope.ALL), NOWHERE)
    cluster = ClusterPlan(text, (Pool(text),), (replace(row, gaps=frozenset([text])),))
    return Plan((cluster,), findings, (edit,), findings), comparison


def structure(text):
    """Its blocks and HTML, and the words outside code."""
    tokens = MarkdownIt("commonmark").enable(["strikethrough", "table"]).parse(text)
    inline = [child for token in tokens for child in token.children or ()]
    shape = [(t.type, t.content if "html" in t.type else "") for t in (*tokens, *inline)]
    words = " ".join(child.content for child in inline if child.type == "text")
    return [part for part in shape if part[0] not in ("text", "code_inline")], words


@pytest.mark.parametrize("text", AWKWARD)
@pytest.mark.parametrize("render", [markdown, lambda plan, _: edits_markdown(plan)])
def test_the_repositorys_words_stay_text_in_markdown(text, render):
    report = render(*plan_named(text))
    shape, words = structure(report)
    assert shape == structure(render(*plan_named("plain")))[0]
    assert not re.search(r"[@#!$<&]|:tada:|example\.com", words)
    assert not any(line.startswith("/") for line in report.splitlines())
    assert "\u202e" not in report


@pytest.mark.parametrize("limit", [MOST_BYTES, 3000])
def test_a_long_report_is_cut_between_items_and_says_so(limit):
    report = markdown(*plan_named("é" * 20, count=1500), limit, verbose=True)
    assert limit * 0.6 < len(report.encode()) <= limit
    assert report.startswith("### ❌ poolsync: 1,500 new errors")
    assert report.count("<details>") == report.count("\n</details>\n") == 5
    assert report.count("```") % 2 == 0
    errors = report.split("</details>")[0]
    left_out = int(re.search(r"([\d,]+) items left out", errors)[1].replace(",", ""))
    assert errors.count("- **gap**") + left_out == 1500
    assert "**Pools**" in report


@pytest.mark.parametrize("text", [*AWKWARD, "a,line=9::b%0A"])
def test_an_annotation_is_one_command_whatever_it_says(text):
    plan, _ = plan_named(text)
    (line,) = annotations(plan.findings, str).splitlines()
    settings = dict(pair.split("=", 1) for pair in re.match("::error (.*?)::", line)[1].split(","))
    assert (list(settings), settings["line"]) == (["title", "file", "line"], "3")
    assert unquote(settings["file"]) == text or not text.isprintable()


def test_sarif_text_holds_no_link_or_placeholder():
    finding = Finding(Code.GAP, Severity.ERROR, "{0} [a](b)", place=Place("a b#%.yaml"))
    (result,) = json.loads(sarif([finding], str))["runs"][0]["results"]
    assert result["message"]["text"] == r"{{0}} \[a\](b)"
    location = result["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "a%20b%23%25.yaml"


@pytest.fixture
def below_the_root(tmp_path):
    """An old gap, and a new one."""
    fleet = Fleet(tmp_path / "repository/infra").pools(pool(), db_pool(), gpu_pool())
    fleet.manifests(daemonset("old"))
    Clone.new(tmp_path / "repository").commit_all()
    return fleet.manifests(daemonset("old"), daemonset("young"))


def test_paths_are_from_the_root_and_old_findings_are_told_apart(below_the_root):
    results = [
        below_the_root.run("check", "--base=main", "-o", output)
        for output in ("github", "markdown", "sarif")
    ]
    assert [result.code for result in results] == [1, 1, 1]
    (annotation,) = results[0].out.splitlines()
    assert re.match(r"::error .*file=infra/manifests/system.yaml,line=\d+::.*young", annotation)
    assert re.search(r"system/young` at `infra/manifests/system.yaml:\d+`", results[1].out)
    (run,) = results[2].json["runs"]
    assert results[2].json["version"] == "2.1.0"
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["gap"]
    assert [result["baselineState"] for result in run["results"]] == ["unchanged", "new"]
    location = run["results"][0]["locations"][0]["physicalLocation"]
    assert location["artifactLocation"]["uri"] == "infra/manifests/system.yaml"


def test_sync_reports_what_remains(below_the_root):
    assert below_the_root.run("sync", "-o", "markdown").out.startswith(
        "### ✅ poolsync: Tolerations updated in 1 file"
    )
    assert below_the_root.run("sync", "-o", "github").out == ""
    assert below_the_root.run("sync", "-o", "sarif").json["runs"][0]["results"] == []


def test_what_could_not_be_judged_is_no_success(fleet):
    assert "Not everything could be judged" in fleet.run("check", "-o", "markdown").out
    (run,) = fleet.run("check", "-o", "sarif").json["runs"]
    assert run["invocations"] == [{"executionSuccessful": False}]
    assert run["results"][0]["locations"]


def test_a_secret_beside_the_list_stays_out_of_a_comment(fleet):
    manifest = daemonset()
    manifest["spec"]["template"]["spec"]["containers"][0]["env"] = [
        {"name": "API_TOKEN", "value": "hunter2-hunter2"}
    ]
    report = fleet.pools(pool(), db_pool()).manifests(manifest).run("diff", "-o", "markdown").out
    assert "API_TOKEN" in report
    assert "hunter2" not in report


def test_a_comment_says_what_a_node_of_each_new_pool_gets(fleet, checkout):
    fleet.pools(pool(), db_pool()).manifests(daemonset("logs"))
    checkout.commit_all()
    fleet.pools(pool(), db_pool(), gpu_pool())

    report = fleet.run("diff", "--base", "main", "-o", "markdown").out

    answer = report.partition("If a node of a new pool starts now**")[2].partition("\n\n**")[0]
    assert "- `gpu`: 1 workload is missing." in answer
    assert "  - **Missing:** `logs` (gap, fixable). Does not tolerate `nvidia.com/gpu=" in answer
    assert r"\$19,856 a month" in answer
    assert "`db`" not in answer


def test_the_answers_for_many_new_pools_fit_a_comment(fleet, checkout):
    agents = (daemonset(f"{'agent-' * 9}{n}") for n in range(15))
    fleet.pools(pool()).manifests(*agents)
    checkout.commit_all()
    fleet.pools(pool(), *(gpu_pool(f"gpu-{n}") for n in range(40)))

    report = fleet.run("check", "--base", "main", "-o", "markdown").out

    assert len(report.encode()) <= MOST_BYTES
    assert "- `gpu-0`: 15 workloads are missing." in report
    assert "And 10 more pools" in report
