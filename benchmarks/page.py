"""Times `matrix -o html` on a large fleet, in Chromium. Run it as `python -m benchmarks.page`."""

import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.support.browser import Browser
from tests.support.builders import daemonset, deployment, equal, exists, pool
from tests.support.fleet import Fleet

WORKLOADS, POOLS, ROUNDS = 500, 300, 5
# It runs before the page's own script. A task that a frame queues runs once that is painted.
STOPWATCH = """
const painted = (since) => new Promise((done) => {
  requestAnimationFrame(() => setTimeout(() => done(performance.now() - since)));
});
new MutationObserver(() => (window.lap = painted(0)))
  .observe(document, { subtree: true, attributeFilter: ["data-ready"] });
for (const kind of ["keydown", "click"]) {
  addEventListener(kind, (event) => (window.lap = painted(event.timeStamp)), true);
}
"""


def team_pool(number):
    team = f"t{number}"
    return pool(
        f"team-{number}",
        labels={"team": team},
        taints=[f"team={team}:NoSchedule"] * bool(number),
        size={"min": number % 3, "max": 10},
        cost={"hourly": 1 + number % 7},
        dedicated=number % 5 == 1,
    )


def workload(number):
    """Of each 50, one has a gap, one leaks, nine are sound agents, and the rest are tenants."""
    name, team = f"w{number}", f"t{number % POOLS}"
    if number % 5 == 0:
        return daemonset(name, tolerations=[exists("team")] if number % 50 else [])
    if number % 50 == 1:
        return deployment(name, tolerations=[exists()])
    return deployment(name, nodeSelector={"team": team}, tolerations=[equal("team", team)])


def generate(fleet, file):
    start = time.perf_counter()
    with file.open("wb") as page:
        command = [sys.executable, "-m", "gitops", "matrix", "-o", "html"]
        subprocess.run(command, cwd=fleet.root, stdout=page, check=True)
    return (time.perf_counter() - start) * 1000


def visit(browser, file):
    """Each time runs from the navigation or the event to the painted frame."""
    browser.open(file.as_uri())
    drawn = browser.evaluate("lap")
    browser.click("#workloads")
    browser.evaluate("lap")
    browser.press("1")
    typed = browser.evaluate("lap")
    assert not browser.text("#count").startswith(f"{WORKLOADS} of")
    browser.press("Enter")
    browser.press("Home", control=True)
    browser.evaluate("lap")
    browser.click("#cell-3-3")
    clicked = browser.evaluate("lap")
    assert browser.each("[aria-selected=true]", "e.id") == ["cell-3-3"]
    return drawn, typed, clicked


def report(what, times):
    print(f"{what:<24}{statistics.median(times):7,.0f} ms, at worst {max(times):,.0f} ms")


def main(folder):
    fleet = Fleet(folder / "fleet").pools(*map(team_pool, range(POOLS)))
    fleet.manifests(*map(workload, range(WORKLOADS)))
    file = folder / "matrix.html"
    print(f"{WORKLOADS} workloads by {POOLS} pools, the median of {ROUNDS} runs")
    report("Generating the page", [generate(fleet, file) for _ in range(ROUNDS)])
    print(f"{'Its size':<24}{file.stat().st_size / 1024:7,.0f} KiB")
    with Browser(folder) as browser:
        browser.call("Page.enable")
        browser.call("Page.addScriptToEvaluateOnNewDocument", source=f"{{{STOPWATCH}}}")
        visits = [visit(browser, file) for _ in range(ROUNDS)]
    steps = ("The first draw", "A key in the filter", "A click on a cell")
    for what, times in zip(steps, zip(*visits, strict=True), strict=True):
        report(what, times)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(scratch))
