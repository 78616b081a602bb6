import pytest

from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool


@pytest.fixture
def large(fleet):
    """300 pools that behave in three ways."""
    pools = [
        make(f"{make.__name__}-{n:03}") for make in (pool, db_pool, gpu_pool) for n in range(100)
    ]
    return fleet.pools(*pools).manifests(
        daemonset(), deployment(tolerations=[exists("nvidia.com/gpu")])
    )


def test_a_diff_gives_the_place_the_reason_the_restart_and_the_next_command(fleet):
    fleet.pools(pool(), db_pool()).manifests(daemonset(tolerations=[exists("mine")]))

    assert (
        fleet.run("diff", "-C", ".").out
        == """\
DaemonSet system/agent
  error gap, fixable  manifests/system.yaml:15
    Misses pool db: it does not tolerate dedicated=db:NoSchedule.

Edit manifests/system.yaml
  tolerations: adds 1 entry.
    DaemonSet system/agent gains pool db, and restarts.
  @@ -15,6 +15,9 @@
         tolerations:
         - key: mine
           operator: Exists
  +      - key: dedicated  # poolsync
  +        operator: Exists
  +        effect: NoSchedule
         containers:
         - name: main
           image: example.com/agent:1

1 error in 1 workload on 2 pools.
Edits to 1 file fix 1 error and restart 1 workload.
Next: poolsync sync -C .  # writes the edits
"""
    )


@pytest.mark.parametrize(
    "command", [["check"], ["diff"], ["matrix"], ["explain", "agent"], ["sync"]]
)
def test_300_pools_fit_on_a_screen(large, command):
    lines = large.run(*command).out.splitlines()

    assert max(map(len, lines)) <= 80
    assert len(lines) < 45


def test_pools_that_behave_alike_share_a_column(large):
    assert large.run("matrix").out.splitlines()[:4] == [
        "              db_pool-000 +99  gpu_pool-000 +99  pool-000 +99",
        "system",
        "  ds/agent    GAP              GAP               yes",
        "  deploy/web  .                LEAK              yes",
    ]


def test_a_matrix_too_wide_for_words_is_numbered_and_cut_into_blocks(fleet):
    pools = [pool(f"tenant-{n:02}", labels={"tenant": str(n)}) for n in range(30)]
    fleet.pools(*pools).manifests(
        *(deployment(f"app-{n}", nodeSelector={"tenant": str(n)}) for n in range(30))
    )

    text = fleet.run("matrix").out

    assert max(map(len, text.splitlines())) <= 80
    assert (text.count("deploy/app-7 "), text.count(" +")) == (2, 30)
    assert "30: tenant-29" in text


def test_what_holds_in_several_clusters_is_said_once(fleet):
    fleet.pools(db_pool()).manifests(daemonset()).configure(
        clusters=[{"name": "east"}, {"name": "west"}]
    )

    text = fleet.run("check").out

    assert text.startswith("DaemonSet system/agent in east and west\n")
    assert text.count("Misses pool db") == 1


def test_a_name_cannot_send_control_sequences_to_the_terminal(fleet):
    text = fleet.pools(db_pool()).manifests(daemonset("a\x1b[2Jb")).run("diff").out

    assert "a?[2Jb" in text
    assert "\x1b" not in text


def test_explain_says_where_each_entry_comes_from_and_why_each_pool_is_in_or_out(fleet):
    agent = daemonset(nodeSelector={"role": "db"}, tolerations=[exists("mine")])
    rules = [{"match": {"name": "agent"}, "runOn": "all", "reason": "takes backups"}]
    fleet.pools(pool(), db_pool()).manifests(agent).configure(rules=rules).sync()

    (explained,) = fleet.run("explain", "ds/system/agent", "-o", "json").json["workloads"]

    assert explained["because"].endswith("by the rule at poolsync.yaml:8: takes backups")
    assert [entry["from"] for entry in explained["tolerations"][:3]] == [
        "manifests/system.yaml:17",
        "manifests/system.yaml:17, added by poolsync",
        "the DaemonSet controller",
    ]
    assert {
        p["name"]: (p["state"], [r["allows"] for r in p["reasons"]]) for p in explained["pools"]
    } == {
        "db": ("runs", [True, True]),
        "general": ("unselected", [False, True]),
    }


@pytest.mark.parametrize(
    ("arguments", "said"), [(["agnet"], "Did you mean agent?"), (["agent", "bd-"], "no pool")]
)
def test_explain_helps_with_a_wrong_name(fleet, arguments, said):
    result = fleet.pools(db_pool()).manifests(daemonset()).run("explain", *arguments)

    assert result.code == 2
    assert said in result.err
