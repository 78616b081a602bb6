"""What the page says of prices, of what `sync` does, and of a live cluster."""

import pytest

from tests.support.builders import (
    GPU_TAINT,
    daemonset,
    db_pool,
    deployment,
    exists,
    from_value,
    gpu_pool,
    pool,
    resource,
    template,
    workload,
)
from tests.support.snapshots import against, made_from, marked, node

pytestmark = pytest.mark.xdist_group("browser")

GPU = exists("nvidia.com/gpu", "NoSchedule")


def choose(page, name, pool):
    (cell,) = page.each(f"[aria-label*='{name} on {pool}:']", "e.id")
    page.click(f"#{cell}")
    return page


def test_the_sample_says_what_a_leak_costs_and_what_sync_does(sample, show):
    page = choose(show(sample), "network-operator", "gpu-a100")
    assert page.text(".cost") == (
        "A node here costs $19,856 a month. On pools gpu-a100, gpu-h100 and gpu-spot, this leak "
        "can hold at most 2 nodes, for at most $39,712 a month."
    )
    assert page.text(".leaks").endswith("nodes: at most 2, up to $19,856 each at most $39,712")
    assert (page.each(".remedy"), page.each(".purpose")) == (["poolsync sync fixes this."], [])

    choose(page, "dcgm-exporter", "gpu-h100")
    assert (page.each(".remedy")[0], page.each(".diff")) == ("poolsync sync does not fix this.", [])

    choose(page, "nvidia-device-plugin", "gpu-spot")
    assert page.text(".remedy").endswith("fixes this with the edit for DaemonSet gpu/nfd-worker.")
    assert page.text(".purpose") == "This edit is for DaemonSet gpu/nfd-worker."
    assert "nfd:" in page.text(".diff ins")

    choose(page, "inference", "gpu-a100")
    assert "belongs there" in page.text("#detail")
    belongs = "on some pool with nvidia.com/gpu, and off the dedicated ones that it does not need"
    assert f"{belongs} (runOn: general)" in page.text("#detail dl")


def test_a_diff_that_is_for_another_workload_or_pool_is_a_side_effect(fleet, show):
    taints = ["dedicated=db:NoSchedule"]
    fleet.pools(pool(), db_pool(), pool("other", taints=taints))
    fleet.chart(template(), template("Deployment", "web")).release()
    page = show(fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["db"]}}]))
    notes = {
        cell: (len(choose(page, *cell).each(".diff")), page.text(".purpose"))
        for cell in [("agent", "db"), ("agent", "other"), ("web", "db"), ("web", "general")]
    }
    only = "Only a side effect here: this edit is for"
    assert notes == {
        ("agent", "db"): (1, ""),
        ("agent", "other"): (1, f"{only} pool db."),
        ("web", "db"): (1, f"{only} DaemonSet system/agent."),
        ("web", "general"): (0, ""),
    }


def test_a_finding_that_sync_ends_in_part_or_in_passing_says_so(fleet, show):
    here = {"labels": {"zone": "a"}}
    fleet.pools(pool(**here), gpu_pool(), db_pool(**here))
    pinned = f"nodeSelector: {{zone: a}}\n{from_value('.Values.tolerations')}"
    fleet.chart(template("Deployment", "web"), template("Deployment", "pinned", pod=pinned))
    fleet.release("tolerations: [{operator: Exists}]").manifests(
        daemonset(nodeSelector={"zone": "a"})
    )
    fleet.configure(rules=[{"match": {"name": "agent"}, "runOn": {"pools": ["db", "gpu"]}}])
    page = show(fleet)
    assert choose(page, "agent", "gpu").text(".remedy").endswith("fixes this only on pool db.")
    assert choose(page, "pinned", "db").text(".remedy").endswith("an edit for another workload.")
    assert [(f["code"], f["pools"]) for f in fleet.sync(code=1)["remaining"]] == [("gap", ["gpu"])]


def test_a_stale_entry_needs_prune_and_no_price_is_one_sentence(fleet, show):
    fleet.pools(db_pool()).manifests(daemonset()).sync()
    page = show(fleet.pools(pool(), pool("other")))
    assert page.text(".remedy") == "poolsync sync --prune fixes this."
    assert page.text("#costs").startswith("Cost a month No pool has a price. Set cost.hourly")
    assert (page.each("#costs tr"), "unknown" in page.text("#costs")) == ([], False)


def test_a_leak_has_a_bar_and_a_price_in_each_currency(fleet, show):
    euros = gpu_pool("eu", cost={"hourly": 2, "currency": "EUR"}, size={"max": 1})
    fleet.pools(pool(), euros, gpu_pool(size={"max": 3}))
    web = deployment(tolerations=[exists()])
    web["spec"]["replicas"] = 2
    page = choose(show(fleet.manifests(web)), "web", "eu")
    assert page.each(".leaks td:not(:has(.bar))") == [
        *("nodes: at most 2 in all, 1,460 EUR each", "at most 1,460 EUR"),
        *("nodes: at most 2 in all, $19,856 each", "at most $39,712"),
    ]
    assert page.text(".cost").startswith("A node here costs 1,460 EUR a month.")
    assert "at most 1,460 EUR and at most $39,712 a month" in page.text(".cost")


def test_live_rows_say_what_a_patch_fixes_and_what_an_edit_does(fleet, show):
    dcgm = resource("cloudwatch.aws.amazon.com/v1alpha1", "DcgmExporter", "dcgm")
    dcgm = marked(dcgm, namespace="system")
    fleet.pools(pool(), gpu_pool())
    web = deployment(tolerations=[GPU])
    fleet.manifests(
        *(daemonset(name, tolerations=[GPU]) for name in ("agent", "unapplied")), dcgm, web
    )
    nodes = node("a", "general"), node("b", "gpu", GPU_TAINT)
    running = daemonset(), made_from(dcgm, daemonset("made")), web
    page = show(plan=against(fleet, *nodes, *running, dcgm))
    assert page.each("[role=rowheader] > :first-child") == ["agent", "made", "web"]
    assert "Not in the cluster: DaemonSet system/unapplied." in page.text("#summary")

    choose(page, "agent", "gpu")
    assert page.text(".remedy") == "poolsync sync --live fixes this with a patch."
    choose(page, "made", "gpu")
    assert page.each(".remedy")[0] == "poolsync sync --live fixes this in git."
    assert (len(page.each(".diff")), page.each(".purpose")) == (1, [])
    choose(page, "web", "gpu")
    assert page.text(".remedy") == "poolsync sync --live does not fix this."
    assert "A node here costs $19,856" in page.text(".cost")


def test_a_row_that_was_not_read_from_the_cluster_says_so(fleet, show):
    fleet.pools(pool()).manifests(daemonset(), workload("Job", "once"))
    page = show(plan=against(fleet, node("a", "general"), daemonset()))
    assert page.text("#summary").endswith(
        "as they are in the cluster, but for 1 workload from git."
    )
    assert "this row is from git" in choose(page, "once", "general").text("#detail")
    assert "this row is from git" not in choose(page, "agent", "general").text("#detail")


def test_a_finding_that_changes_no_word_has_a_mark_and_is_a_problem(fleet, show):
    fleet.pools(pool(), gpu_pool())
    fleet.manifests(daemonset("fine"), daemonset("far"), deployment(nodeSelector={"no": "pool"}))
    fleet.configure(rules=[{"match": {"kind": "DaemonSet"}, "runOn": {"pools": ["general"]}}])
    running = daemonset("fine"), daemonset("far", tolerations=[GPU])
    nodes = node("a", "general"), node("b", "gpu", GPU_TAINT)
    page = show(plan=against(fleet, *nodes, *running, deployment(nodeSelector={"no": "pool"})))
    look = "[e.title || e.textContent, getComputedStyle(e, '::after').backgroundColor]"
    assert page.each("#grid [data-mark]", look) == [
        ["yes", "rgb(180, 35, 24)"],
        ["Deployment system/web", "rgb(122, 77, 0)"],
    ]
    assert "has a finding that no word shows" in page.text("#legend")

    stops = []
    for _ in range(3):
        stops.append(page.text("#detail .finding > :first-child"))
        page.press("n")
    assert stops == ["error drift", "warning no-pool", "error drift"]


def test_what_was_not_judged_follows_the_cluster_of_a_link_and_outlasts_filters(fleet, show):
    unknown = resource("example.com/v1", "Sensors", "edge", tolerations=[exists("edge")])
    fleet.pools(pool(), gpu_pool()).manifests(daemonset(tolerations=[GPU]))
    fleet.write("edge/sensors.yaml", unknown)
    fleet.configure(clusters=[{"name": "dev"}, {"name": "prod", "manifests": ["edge/"]}])
    page = show(fleet, fragment="#cluster=prod&problems=only", width=390)
    assert page.in_sight("#unjudged h2")
    assert "Sensors edge" in page.text("#unjudged")
    assert (page.each(".remedy"), "In sync" in page.text("body")) == ([], False)

    page.evaluate("document.querySelector('#cluster').focus()")
    page.press("d")
    assert not page.in_sight("#unjudged")
    assert page.text("#summary").startswith("In sync")


@pytest.mark.parametrize(
    ("content", "code"),
    [("kind: [\n", 2), (resource("example.com/v1", "Sensors", "edge", tolerations=[exists()]), 0)],
)
def test_neither_the_switch_nor_a_filter_passes_over_what_was_not_judged(
    fleet, show, content, code
):
    fleet.pools(gpu_pool()).manifests(daemonset(tolerations=[GPU])).write("edge/all.yaml", content)
    clusters = [{"name": "dev"}, {"name": "prod", "manifests": ["edge/"]}]
    fleet.configure(clusters=clusters, severity={"unjudged": "off"})
    page = show(fleet, code, fragment="#cluster=prod&problems=only")
    assert page.each("#cluster option", "e.label") == ["dev", "prod (not all judged)"]
    assert page.text("#detail").endswith("Not everything was judged.")
    assert "In sync" not in page.text("body")
