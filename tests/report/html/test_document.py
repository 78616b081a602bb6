"""`matrix -o html`, in a real browser."""

import pytest

from tests.support.browser import content_of
from tests.support.builders import (
    daemonset,
    db_pool,
    deployment,
    exists,
    gpu_pool,
    pool,
    resource,
)
from tests.support.control_plane import eventually

pytestmark = pytest.mark.xdist_group("browser")

SELECTED = "[aria-selected=true]"


def focus(page):
    return page.evaluate("document.activeElement.id")


def test_every_cell_says_what_explain_says(fleet, show):
    timed = [exists("team", "NoExecute", 60)]
    starting = pool("new", startupTaints=["boot:NoSchedule"], taints=["team=a:NoExecute"])
    fleet.pools(db_pool(), gpu_pool(), pool("win", os="windows", taints=["w:NoSchedule"]), starting)
    fleet.manifests(
        daemonset(tolerations=timed),
        daemonset("boot", tolerations=timed),
        deployment(tolerations=timed),
        deployment("db", nodeSelector={"role": "db"}),
        deployment("train", requests="nvidia.com/gpu"),
    ).configure(rules=[{"match": {"name": "boot"}, "clears": ["boot"]}])
    page = show(fleet)
    names = page.each("[role=rowheader] > :first-child")
    effects = {True: "allows", False: "blocks", None: "note"}
    explained = fleet.run("explain", "*", "-o", "json").json["workloads"]
    assert len(explained) == len(names) == 5

    for workload in explained:
        for x, cell in enumerate(workload["pools"]):
            page.click(f"#cell-{names.index(workload['name'])}-{x}")
            assert page.each(SELECTED, "e.className") == [cell["state"]]
            assert page.each(".reason") == [
                f"{effects[reason['allows']]} {reason['text']}" for reason in cell["reasons"]
            ]


def test_an_agent_that_waits_for_a_labeller_is_no_yes(fleet, show):
    labelled = {"nvidia.com/gpu.present": "true"}
    plugin = daemonset("plugin", nodeSelector=labelled, tolerations=[exists()])
    fleet.pools(pool(), gpu_pool()).manifests(plugin, daemonset("nfd-worker"))

    assert "ds/plugin - waits" in fleet.run("matrix").said
    assert "gpu: cannot run there until a labeller does" in fleet.run("explain", "plugin").said
    rows = fleet.run("matrix", "-o", "json").json["workloads"]
    assert [(r["pools"]["gpu"], r["blockedOn"]) for r in rows] == [("gap", []), ("runs", ["gpu"])]
    page = show(fleet)
    page.click("#cell-0-0")
    page.press("n", "n")
    assert page.text(SELECTED) == "waits"
    assert "blocks the labeller that sets" in page.text("#detail")


def test_long_names_keep_the_end_at_which_they_differ(fleet, show):
    stem = "kube-prometheus-stack-of-the-payments-team-in-europe-west1-"
    fleet.pools(*(pool(f"{stem}{n}") for n in "12")).manifests(daemonset(f"{stem}3"))
    page = show(fleet, width=400)
    in_sight = """(() => {
        const [last, text] = [new Range(), e.lastChild.lastChild.lastChild];
        last.setStart(text, text.length - 1);
        last.setEnd(text, text.length);
        const { x, y, width, height } = last.getBoundingClientRect();
        return e.contains(document.elementFromPoint(x + width / 2, y + height / 2)) && `${last}`;
    })()"""
    assert page.each(".elided", in_sight) == ["1", "2", "3"]


def test_leaks_of_one_name_have_bars_that_tell_them_apart(fleet, show):
    twins = (deployment(namespace=name, tolerations=[exists()]) for name in "ab")
    page = show(fleet.pools(pool(), gpu_pool()).manifests(*twins))
    assert page.each(".leaks th") == ["Deployment a/web", "Deployment b/web"]


def test_a_cell_shows_its_own_diff_without_secrets(fleet, show):
    agent = resource("cloudwatch.aws.amazon.com/v1alpha1", "DcgmExporter", "dcgm")
    agent["spec"] = {"password": "hunter2-hunter2"}
    page = show(fleet.pools(pool(taints=["a:NoSchedule"]), gpu_pool()).manifests(agent))

    assert "Misses pool gpu" in page.text("#detail")
    assert "key: nvidia.com/gpu" in page.text(".diff ins")
    assert "password:" in page.text(".diff")
    whole = content_of(page.each("html", "e.outerHTML")[0])
    assert "nvidia.com/gpu" in whole
    assert "hunter2" not in whole
    page.click("#cell-0-0")
    assert page.each(".diff") == []


def test_the_rest_of_a_long_diff_is_folded(fleet, show):
    fleet.pools(*(pool(f"p{n}", taints=[f"t{n}:NoSchedule"]) for n in range(90)))
    page = show(fleet.manifests(daemonset()))
    assert page.each(".diff", "e.innerText.trim().split('\\n').length") == [200]

    page.evaluate("document.querySelector('#detail summary').focus()")
    page.evaluate("document.activeElement.click()")
    eventually(lambda: page.text(".diff ins").count("key:") == 90)
    page.press("Escape")
    assert focus(page) == "grid"


def test_the_keyboard_reaches_everything(amiss, show):
    page = show(amiss)
    order = []
    for _ in range(6):
        page.press("Tab")
        order.append(focus(page))
    assert order == ["theme", "workloads", "pools", "problems", "grid", "detail"]

    page.press("Escape")
    visited = []
    for key in ("n", "n", "n", "p", "ArrowUp", "Home"):
        page.press(key)
        visited.append(page.text("#detail h2").rpartition("/")[2])
    assert visited == [
        *("agent on gpu", "web on gpu", "agent on db", "web on gpu", "calm on gpu", "calm on db"),
    ]
    assert page.each("#grid", "e.getAttribute('aria-activedescendant')") == ["cell-1-0"]

    page.press("/", *"WEB")
    assert page.each("[role=rowheader] > :first-child") == ["web"]
    page.press("Enter", "Enter")
    assert focus(page) == "detail"


def test_filters_narrow_rows_and_columns(amiss, show):
    page = show(amiss)
    page.click("#problems")
    assert page.text("#count") == "2 of 3 workloads, 2 of 3 pools"
    page.click("#pools")
    page.press(*"nvidia")
    assert page.each("[role=gridcell]") == ["GAP", "LEAK"]
    page.press("x", "Enter", "n", "ArrowDown")
    assert page.text("#detail") == "Nothing matches the filter."


def test_each_cluster_has_its_own_pools_findings_and_costs(fleet, show):
    fleet.pools(pool()).manifests(daemonset()).write("gpu.yaml", gpu_pool(size={"max": 1}))
    page = show(fleet.configure(clusters=[{"name": "dev"}, {"name": "prod", "pools": "gpu.yaml"}]))
    assert page.text("#summary") == "In sync: 1 workload on 1 pool."
    page.press("Tab", "Tab", "ArrowDown")
    assert page.text("#summary") == "1 error: 1 workload on 2 pools."
    assert page.each("[role=gridcell]") == ["yes", "GAP"]
    assert "at most $19,856" in page.text("#costs")


def test_bars_are_to_scale_within_a_currency_and_unknown_has_none(fleet, show):
    def priced(name, least, most, currency="USD"):
        size = {"min": least, "max": most}
        return pool(name, size=size, cost={"hourly": 1, "currency": currency})

    fleet.pools(priced("a", 1, 4), priced("b", 2, 2), priced("e", 1, 1, "EUR"), pool("z"))
    page = show(fleet.configure())
    parts = "[...e.querySelectorAll('.bar > *')].map((part) => parseFloat(part.style.width))"
    assert dict(page.each("#costs tr", f"[e.firstChild.textContent, {parts}]")) == {
        "a": [22.5, 67.5],
        "b": [45],
        "e": [90],
    }
    assert "There is no price for pool z." in page.text("#costs")


def test_the_theme_follows_the_system_until_one_is_chosen(amiss, show):
    page = show(amiss, scheme="dark")
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(20, 24, 29)"]
    page.press("Tab", "ArrowDown")
    assert page.each("body", "getComputedStyle(e).backgroundColor") == ["rgb(255, 255, 255)"]


def test_hostile_names_stay_text(fleet, show):
    markup = "</script><img/src=x/onerror=document.title=1><!--${script}\"'&amp;"
    names = [markup, "__proto__", "constructor", "\u202eevil", "x" * 250]
    fleet.pools(*(gpu_pool(name) for name in names), pool())
    workloads = [daemonset(name, namespace=markup, image="x") for name in names]
    fleet.write(
        "manifests/<img src=x>.yaml", *workloads, deployment(markup, tolerations=[exists()])
    )
    page = show(fleet.configure(manifests=["manifests/"], clusters=[{"name": markup}]))

    shown = {markup, "__proto__", "constructor", "?evil", "x" * 250}
    assert set(page.each("[role=rowheader] > :first-child")) == shown
    assert set(page.each("[role=columnheader]")) == {*shown, "general", "Workload"}
    assert page.each("#cluster option") == page.each(".leaks th") == [markup]
    assert "Edit manifests/<img src=x>.yaml" in page.text("#detail")
    assert page.evaluate("[document.title, document.images.length, document.scripts.length]") == [
        *("poolsync matrix", 0, 2)
    ]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")


def test_the_policy_refuses_markup_and_requests(amiss, show):
    page = show(amiss)
    made = "try { document.body.innerHTML = '<b>' } catch (error) { error.name }"
    assert page.evaluate(made) == "TypeError"
    assert page.evaluate("fetch('data:,x').then(() => 'sent', () => 'refused')") == "refused"
    assert "Content Security Policy" in str(page.complaints)
    show(amiss)


@pytest.mark.parametrize("file", ["manifests/broken.yaml", "pools/broken.yaml"])
def test_what_is_unreadable_is_never_in_sync(fleet, show, file):
    page = show(fleet.pools(pool()).manifests(daemonset()).write(file, "kind: [\n"), code=2)
    assert file in page.text("#unreadable")
    assert "In sync" not in page.text("body")


def test_what_is_accepted_gives_its_reason_and_what_is_unjudged_is_not_in_sync(fleet, show):
    fleet.pools(pool(), gpu_pool()).write("a/agent.yaml", daemonset())
    accept = [{"code": "gap", "reason": "the image brings <its> own"}]
    clusters = [{"name": "full", "manifests": ["a/"]}, {"name": "empty"}]
    page = show(fleet.configure(accept=accept, clusters=clusters))
    assert page.text("#summary").startswith("In sync: 1 workload on 2 pools. Judged: 1 workload.")
    page.click("#cell-0-1")
    assert page.text("#cell-0-1") == "known"
    assert "the image brings <its> own" in page.text("#detail")
    assert "accepted gap" in page.text("#accepted")

    page = show(fleet.configure(clusters=clusters[::-1]))
    assert "No workload was found" in page.text("#unjudged")
    assert "Not judged: 1" in page.text("#summary")
    assert "In sync" not in page.text("body")


def test_a_large_fleet_is_a_small_file_and_few_elements(fleet, show, tmp_path):
    fleet.pools(*(pool(f"p{n:03}", taints=[f"t{n}:NoSchedule"]) for n in range(300)))
    fleet.manifests(
        *(deployment(f"w{n:03}", tolerations=[exists(f"t{n % 300}")]) for n in range(500))
    )
    page = show(fleet)
    assert (tmp_path / "matrix.html").stat().st_size < 200_000

    page.click("#cell-0-0")
    page.press("End", control=True)

    assert page.text("#detail h2") == "Deployment system/w499 on p299"
    assert page.each(".reason") == ["blocks t299:NoSchedule is not tolerated"]
    assert page.evaluate("document.querySelectorAll('*').length") < 1500
    page.click("#cell-490-295")
    assert page.text("#detail h2") == "Deployment system/w490 on p295"
