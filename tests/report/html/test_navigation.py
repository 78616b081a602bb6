"""Getting around the page: small screens, keys, filters and links."""

import json

import pytest

from tests.support.builders import daemonset, deployment, gpu_pool, pool
from tests.support.control_plane import eventually

pytestmark = pytest.mark.xdist_group("browser")


def cell(page):
    return page.text("#detail h2").rpartition("/")[2]


def fragment(page):
    return page.evaluate("location.hash")


def follow(page, action):
    """Waits for the page's own listener, which was added first."""
    changed = "addEventListener('hashchange', () => done(), { once: true })"
    page.evaluate(f"new Promise((done) => {{ {changed}; {action} }})")


def go_to(page, link):
    follow(page, f"location.hash = {json.dumps(link)}")


@pytest.mark.parametrize("width", [390, 880])
def test_on_a_small_screen_a_tap_shows_the_explanation_and_keeps_its_cell(fleet, show, width):
    fleet.pools(pool(), gpu_pool()).manifests(*(daemonset(f"a{n:02}") for n in range(30)))
    page = show(fleet, width=width, height=700)
    page.click("#cell-12-1")
    assert cell(page) == "a12 on gpu"
    assert page.in_sight("#detail h2")
    assert page.in_sight("#cell-12-1")
    page.press("ArrowDown", "ArrowDown")
    assert page.in_sight("#cell-14-1")
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")

    page.click("#close")
    assert (page.in_sight("#detail h2"), fragment(page)) == (False, "")
    page.press("Enter")
    assert page.in_sight("#detail h2")
    page.press("Escape", "Escape")
    assert not page.in_sight("#detail h2")
    page.press("/", "z")
    assert page.in_sight("#detail p")


@pytest.mark.parametrize("width", [390, 1280])
def test_no_name_loses_a_letter_without_an_ellipsis(fleet, show, width):
    names = ["cilium-operator", "little-filter-list", "w" * 14, "m" * 30, "long-" * 12 + "end"]
    fleet.pools(*map(pool, names)).manifests(*map(deployment, names))
    page = show(fleet, width=width)
    cut = """(() => {
        const [text, box] = [new Range(), e.getBoundingClientRect()];
        text.selectNodeContents(e);
        const { width, height } = text.getBoundingClientRect();
        const over = e.closest('.head') ? height - box.height : width - box.width;
        return over > 0.1 && [e.parentNode.textContent, getComputedStyle(e).textOverflow];
    })()"""
    parts = dict.fromkeys(map(tuple, filter(None, page.each(".elided > *", cut))))
    assert {mark for _, mark in parts} == {"ellipsis"}
    assert {name for name, _ in parts} == set(names[3:])


def test_the_keys_work_at_once_but_leave_a_field_its_letters(amiss, show):
    page = show(amiss)
    page.press("ArrowDown")
    assert (cell(page), page.evaluate("document.activeElement.id")) == ("calm on db", "grid")
    page.press("Enter", "n")
    assert (cell(page), page.evaluate("document.activeElement.id")) == ("web on gpu", "detail")
    page.click("#problems")
    page.press("p")
    assert cell(page) == "agent on gpu"
    page.press("/", "n")
    assert (cell(page), page.each("#workloads", "e.value")) == ("agent on gpu", ["n"])


def test_names_sort_by_number_look_like_no_links_and_select(fleet, show):
    page = show(fleet.pools(*map(pool, ["p10", "p2", "p1"])).manifests(daemonset(), deployment()))
    assert page.each("[role=columnheader]") == ["Workload", "p1", "p2", "p10"]
    look = "[getComputedStyle(e).color, getComputedStyle(e).textDecorationLine]"
    assert page.each(".current", look) == page.each("body", look) * 2
    page.click("[role=columnheader][title=p10]")
    page.click("[role=rowheader][title$=web]")
    assert cell(page) == "web on p10"


def test_what_only_problems_hides_is_not_said_to_be_no_match(amiss, show):
    page = show(amiss)
    page.click("#problems")
    assert '("Only problems" hides 1 pool)' in page.text("[role=status]")
    page.click("#pools")
    page.press(*"general")
    assert page.text("#detail") == (
        'No cell of 3 workloads on 1 pool has a problem. Turn off "Only problems" to see them.'
    )

    page = show(amiss.pools(gpu_pool(taints=[])).manifests(daemonset()), fragment="#problems=only")
    assert page.text("#detail").endswith('There is more under "Other findings".')
    assert "warning untainted" in page.text("#findings")


def test_the_url_holds_the_view_and_back_retraces_it(amiss, show):
    page = show(amiss)
    page.click("#cell-2-2")
    page.click("#problems")
    page.press("/", *"web")
    link = "#row=deploy/system/web&column=gpu&workloads=web&problems=only"
    eventually(lambda: fragment(page) == link)

    steps = []
    for _ in range(3):
        follow(page, "history.back()")
        steps.append((cell(page), page.text("#count")))
    assert steps == [
        ("web on gpu", "2 of 3 workloads, 2 of 3 pools"),
        ("web on gpu", "3 of 3 workloads, 3 of 3 pools"),
        ("agent on db", "3 of 3 workloads, 3 of 3 pools"),
    ]

    page = show(amiss, fragment=link, width=390)
    assert (cell(page), page.text("#count")) == ("web on gpu", "1 of 3 workloads, 1 of 3 pools")
    assert page.in_sight("#detail h2")


def test_a_stale_or_mistyped_link_leaves_a_page_that_works(amiss, show):
    page = show(amiss, fragment="#row=ds/system/gone&column=gpu")
    assert "names workload ds/system/gone, which this page does not have" in page.text("#stale")
    for link, notice in {
        "row=ds/system/agent&column=<b>": "pool <b>",
        "cluster=prod&row=deploy/system/web&column=gpu": "cluster prod",
        "row=__proto__&constructor=1": "workload __proto__",
        "%E0%A4%A&&==&problems": "",
    }.items():
        go_to(page, link)
        assert cell(page) == "agent on db"
        assert page.text("#stale").partition(",")[0] == (notice and f"The link names {notice}")

    go_to(page, "row=deploy/system/calm&column=general&problems=only")
    assert (cell(page), page.each("#problems", "e.checked")) == ("calm on general", [False])


def test_a_link_names_its_cluster_and_the_switch_keeps_the_cell(fleet, show):
    fleet.pools(pool()).manifests(daemonset(), deployment()).write("gpu.yaml", gpu_pool())
    fleet.configure(clusters=[{"name": "dev"}, {"name": "prod", "pools": "gpu.yaml"}])
    page = show(fleet, fragment="#cluster=prod&row=deploy/system/web&column=general")
    assert page.each("#cluster option", "e.label") == ["dev", "prod (1 error)"]
    assert page.text("#summary") == "1 error: 2 workloads on 2 pools."

    page.evaluate("document.querySelector('#cluster').focus()")
    page.press("d")
    assert page.text("#summary") == "In sync: 2 workloads on 1 pool."
    assert fragment(page) == "#cluster=dev&row=deploy/system/web&column=general"
    follow(page, "history.back()")
    assert (page.each("#cluster", "e.value"), cell(page)) == (["prod"], "web on general")
