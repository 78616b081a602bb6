import csv
import io

import pytest

from tests.cli.test_live import account
from tests.support.builders import (
    DB_TAINT,
    GPU_TAINT,
    daemonset,
    deployment,
    exists,
    gpu_pool,
    pool,
    resource,
)
from tests.support.control_plane import eventually
from tests.support.fleet import Fleet

NODE = {"cpu": 4, "memory": "16Gi"}
PRICES = """\
Instance type;Capacity;Price
m7g.large;On-Demand;0,10
m7g.large;Spot;0,04
m7g.xlarge;On-Demand;0,20
x2.metal;On-Demand;10
"""


def sized(name, least, most, hourly=None, currency="USD", **spec):
    cost = {"cost": {"hourly": hourly, "currency": currency}} if hourly is not None else {}
    return pool(name, size={"min": least, "max": most}, **cost, **spec)


def dedicated(name, *figures, **spec):
    return sized(name, *figures, taints=[f"{name}:NoSchedule"], dedicated=True, **spec)


def leaker(name="web", replicas=None, key=None, **pod):
    service = deployment(name, tolerations=[exists(key)], **pod)
    service["spec"] |= {} if replicas is None else {"replicas": replicas}
    return service


def agent(name, cpu, memory, **pod):
    made = daemonset(name, **pod)
    (container,) = made["spec"]["template"]["spec"]["containers"]
    container["resources"] = {"requests": {"cpu": cpu, "memory": memory}}
    return made


def node_groups(*groups):
    about = {"apiVersion": "eksctl.io/v1alpha5", "kind": "ClusterConfig"}
    return about | {"metadata": {"name": "prod"}, "managedNodeGroups": list(groups)}


def bill(fleet, *options):
    result = fleet.run("cost", "-o", "json", *options)
    assert result.code == 0, result.said
    (cluster,) = result.json["cost"]["clusters"]
    return cluster


def bounds(amount):
    return amount["atLeast"], amount["atMost"], amount["currency"]


def test_ranges_keep_currencies_and_unknowns_apart(fleet):
    fleet.pools(
        sized("a", 1, 3, 1),
        sized("b", None, 2, 0.5),
        sized("c", 2, None, 2, "EUR"),
        sized("d", 1, 1),
    ).configure()
    found = bill(fleet)
    assert [bounds(one["monthly"]) for one in found["pools"]] == [
        (730, 2190, "USD"),
        (None, 730, "USD"),
        (2920, None, "EUR"),
        (None, None, None),
    ]
    assert list(map(bounds, found["total"]["monthly"])) == [(2920, None, "EUR"), (730, 2920, "USD")]
    said = fleet.run("cost").said
    assert "b at most 2 $0.50 at most $730" in said
    assert "d 1 unknown unknown" in said
    assert "at least 2,920 EUR and $730 to $2,920, plus 1 pool without a price" in said


def test_a_small_price_does_not_pass_for_nothing(fleet):
    fleet.pools(sized("tiny", 1, 1, 0.0004)).configure()
    assert "$0.0004 $0.29" in fleet.run("cost").said


def test_free_nodes_cost_nothing_however_many_they_are(fleet):
    fleet.pools(sized("paid", 1, 2, 1), dedicated("owned", None, None, 0)).manifests(leaker())
    assert list(map(bounds, bill(fleet)["total"]["monthly"])) == [(730, 1460, "USD")]
    assert "any number of nodes, for $0 a month" in fleet.run("cost").said


def test_half_is_rounded_up_as_in_a_spreadsheet(fleet):
    fleet.pools(sized("a", 1, 1, 0.05), sized("b", 1, 1, 0.0125)).configure()
    assert "a 1 $0.05 $37 b 1 $0.0125 $9.13" in fleet.run("cost").said
    assert [one["monthly"]["atMost"] for one in bill(fleet)["pools"]] == [36.5, 9.13]


def test_a_currency_is_named_where_no_figure_shows_it(fleet, checkout):
    fleet.pools(sized("a", 1, 1, 1)).configure()
    checkout.commit_all()
    fleet.pools(sized("a", 1, 1, 1), sized("b", 0, None, 1, "EUR"))
    assert "Together: no upper bound in EUR and $730" in fleet.run("cost").said
    said = fleet.run("diff", "--base", "main").said
    assert "no change in EUR at the lower bound, an unknown change at the upper." in said


def test_leaks_share_the_nodes_above_the_minimum(fleet):
    fleet.pools(pool(), dedicated("dear", 1, 3, 10), dedicated("cheap", 0, 9, 1))
    fleet.manifests(leaker("a", 3), leaker("b", 2, "dear"), leaker("c", 0))
    found = bill(fleet)
    assert [(x["nodesAtMost"], [m["atMost"] for m in x["monthly"]]) for x in found["leaks"]] == [
        (3, [21 * 730]),
        (2, [20 * 730]),
        (0, []),
    ]
    assert "each node once: at most 5 nodes, for at most $16,790 a month" in fleet.run("cost").said
    fleet.write("manifests/broken.yaml", "kind: [\n")
    assert "Those that could be read, each node once: at most 5" in fleet.run("cost").said


@pytest.mark.parametrize(
    ("figures", "said"),
    [
        ((2, 6, 1), "at most 4 nodes, for at most $2,920 a month"),
        ((2, 2, 1), "no node above the minimum"),
        ((0, None, 1), "any number of nodes"),
        ((0, 4), "at most 4 nodes, for an unknown amount"),
    ],
)
def test_without_a_replica_count_the_pool_is_the_bound(fleet, figures, said):
    fleet.pools(pool(), dedicated("db", *figures)).manifests(leaker())
    assert said in fleet.run("cost").said


def test_an_agent_takes_the_share_of_what_is_scarcer(fleet):
    fleet.pools(sized("a", 1, 1, 1, allocatable=NODE), sized("b", 1, 1, 1))
    fleet.manifests(agent("logs", "1", "1Gi"), agent("scan", "100m", "8Gi"))
    known, unknown = bill(fleet)["agents"]
    assert [(a["share"], a["monthly"]["atMost"]) for a in known["each"]] == [
        (0.25, 182.5),
        (0.5, 365),
    ]
    assert (known["together"]["share"], known["fits"]) == (9 / 16, True)
    assert (unknown["each"][0]["share"], unknown["fits"]) == (None, None)


def test_agents_that_do_not_fit_are_a_warning_even_behind_a_gap(fleet):
    dcgm = resource("cloudwatch.aws.amazon.com/v1alpha1", "DcgmExporter", "dcgm")
    fleet.pools(gpu_pool(allocatable=NODE))
    fleet.manifests(agent("logs", 3, "1Gi"), agent("scan", "1001m", "1Gi"), dcgm)
    (finding,) = (f for f in fleet.sync()["remaining"] if f["code"] == "no-room")
    assert (finding["severity"], finding["pools"]) == ("warning", ["gpu"])
    assert "request at least 4001m CPU and 2Gi of memory" in finding["message"]
    assert "warning no-room" in fleet.run("cost").said


def test_no_room_blames_no_agent_that_requests_nothing(fleet):
    fleet.pools(pool(allocatable=NODE)).manifests(agent("logs", 5, "1Gi"), daemonset())
    assert "the largest requests (logs)," in fleet.run("cost").said


def test_agents_that_may_exclude_each_other_are_not_added(fleet):
    zoned = (agent(z, 3, "1Gi", nodeSelector={"topology.kubernetes.io/zone": z}) for z in "ab")
    fleet.pools(pool(allocatable=NODE)).manifests(agent("all", 4, "16Gi"), *zoned)
    assert fleet.findings() == []
    assert bill(fleet)["agents"][0]["fits"] is None


@pytest.mark.parametrize(
    "node", [{"cpu": 0}, {"cpu": "4 cores"}, {"memory": 16}, {"memory": "1GB"}]
)
def test_a_mistyped_node_size_is_refused(fleet, node):
    result = fleet.pools(pool(allocatable=NODE | node)).configure().run("cost")
    assert result.code == 2
    assert "is not valid. Write it like" in result.said


def test_a_price_list_serves_imported_pools(fleet):
    both = ["m7g.large", "m7g.xlarge"]
    family = {"key": "karpenter.k8s.aws/instance-family", "operator": "In", "values": ["m7g"]}
    fleet.write("prices.csv", PRICES).configure(prices="prices.csv")
    fleet.pools(
        node_groups(
            {"name": "one", "instanceType": "m7g.large", "spot": True},
            {"name": "mixed", "instanceTypes": both},
            {"name": "partly", "instanceTypes": both, "spot": True},
            {"name": "stated", "instanceType": "m7g.large"},
        ),
        resource(
            "karpenter.sh/v1", "NodePool", "family", template={"spec": {"requirements": [family]}}
        ),
        pool("stated", cost={"hourly": 1}),
    )
    assert {p["name"]: bounds(p["node"])[:2] for p in bill(fleet)["pools"]} == {
        "one": (29.2, 29.2),
        "mixed": (73, 146),
        "family": (29.2, 146),
        "partly": (None, None),
        "stated": (730, 730),
    }
    assert "the price list lacks m7g.xlarge (spot)" in fleet.run("cost").said
    assert "prices.csv" in fleet.plan().inputs


def test_a_bid_is_an_upper_bound(fleet):
    group = {"name": "spot", "type": "Microsoft.ContainerService/managedClusters/agentPools"}
    group |= {"vmSize": "Standard_D4s_v5", "scaleSetPriority": "Spot", "spotMaxPrice": 0.25}
    fleet.pools(group | {"count": 2, "mode": "User"}).configure()
    assert "spot 2 at most $0.25 at most $365" in fleet.run("cost").said


def test_a_listed_price_makes_a_pool_dedicated_and_prices_its_leak(fleet):
    fleet.write("prices.csv", PRICES).write("eu.csv", "type,price\nx2.metal,€20\n")
    fleet.pools(pool(), pool("db", instanceType="x2.metal", taints=[DB_TAINT]))
    fleet.manifests(leaker()).configure(prices=["prices.csv"], dedicatedFrom=5)
    fleet.configure(clusters=[{"name": "eu", "prices": ["eu.csv"]}, {"name": "us"}])
    eu, us = (f.message for f in fleet.plan().findings if f.code == "leak")
    assert "pin a node at 14,600 EUR a month" in eu
    assert "pin a node at $7,300 a month" in us


def test_a_missing_price_list_stops_the_plan(fleet):
    fleet.pools(pool()).configure(prices=["price.csv"]).write("prices.csv", PRICES)
    result = fleet.run("cost", "-o", "csv")
    assert result.code == 2
    assert "price list price.csv does not exist. Did you mean prices.csv?" in result.said


def test_csv_keeps_formulas_text_and_says_unknown(fleet):
    names = ["=1+1", "+1", "-1", "@SUM(A1)", "\uff1d1", 'a;=1"']
    fleet.pools(*(pool(name) for name in names), sized("paid", 0, 2, 1)).configure()
    out = fleet.run("cost", "-o", "csv").out
    rows = {row["pool"]: row for row in csv.DictReader(io.StringIO(out)) if row["record"] == "pool"}
    assert set(rows) == {*(f"'{name}" for name in names[:-1]), names[-1], "paid"}
    assert '"a;=1"""' in out
    assert [rows[name]["monthly_at_most"] for name in ("paid", "'+1")] == ["1460.0", "unknown"]


def test_a_change_is_priced(fleet, checkout):
    fleet.pools(sized("general", 1, 2, 1), sized("old", 1, 1, 2, "EUR"), sized("open", 1, None, 1))
    checkout.commit_all()
    fleet.pools(
        sized("general", 2, 2, 1), sized("open", 2, None, 1), dedicated("db", 0, 2, 10), pool("$x$")
    )
    fleet.manifests(leaker(replicas=1))
    cost = fleet.run("diff", "--base", "main", "-o", "json").json["base"]["cost"]
    assert cost["monthly"] == [
        {"currency": "EUR", "lowerBound": -1460, "upperBound": -1460},
        {"currency": "USD", "lowerBound": 1460, "upperBound": 14600},
    ]
    said = fleet.run("diff", "--base", "main").said
    assert (
        "Monthly cost: -1,460 EUR; +$1,460 at the lower bound, +$14,600 at the upper; "
        "unknown for 1 pool without a price." in said
    )
    assert "Leaks can hold at most 1 node, for at most $7,300 a month (was no node" in said
    comment = fleet.run("diff", "--base", "main", "-o", "markdown").out
    assert r"- `db`: \$0 to \$14,600 (was nothing)." in comment
    assert "- `$x$`: unknown (was nothing)." in comment


def test_a_new_price_list_is_a_change_and_a_taint_is_not(fleet, checkout):
    fleet.pools(sized("general", 1, 1, instanceType="x2.metal"))
    fleet.write("prices.csv", PRICES).configure(prices=["prices.csv"])
    checkout.commit_all()
    fleet.pools(sized("general", 1, 1, instanceType="x2.metal", taints=["a:PreferNoSchedule"]))
    assert "Monthly" not in fleet.run("diff", "--base", "main").said
    fleet.write("prices.csv", PRICES.replace(";10", ";9"))
    assert "Monthly cost: -$730." in fleet.run("diff", "--base", "main").said


def test_more_replicas_of_an_old_leak_are_a_change(fleet, checkout):
    fleet.pools(pool(), dedicated("db", 0, 9, 1)).manifests(leaker(replicas=1))
    checkout.commit_all()
    said = fleet.manifests(leaker(replicas=2)).run("check", "--base", "main").said
    assert "only what the leaks can cost changes" in said
    assert "at most 2 nodes, for at most $1,460 a month (was at most 1 node" in said


def test_live_finds_the_nodes_that_only_leaks_and_agents_hold(fleet, stage, tmp_path):
    def pod(name, node, gpu=False, **metadata):
        spec = deployment(requests=gpu and "nvidia.com/gpu", tolerations=[exists()], nodeName=node)
        made = {"apiVersion": "v1", "kind": "Pod", "spec": spec["spec"]["template"]["spec"]}
        stage.create(made | {"metadata": {"name": name, "namespace": "system", **metadata}})

    everywhere, web = daemonset(tolerations=[exists()]), leaker(replicas=1)
    fleet.pools(pool(), gpu_pool(size={"min": 2, "max": 9})).manifests(everywhere, web)
    stage.node("general-1", "general")
    for name in ("busy", "done", "empty", "shared"):
        stage.node(name, "gpu", GPU_TAINT, resources={"nvidia.com/gpu": 8})
    stage.create(everywhere)
    owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": "web-5d", "uid": "1"}
    of_web = {
        "labels": {"pod-template-hash": "5d"},
        "ownerReferences": [owner | {"controller": True}],
    }
    pod("web-5d-a", "shared", **of_web)
    pod("web-5d-b", "busy", **of_web)
    pod("stray", "shared")
    pod("training", "busy", gpu=True)
    pod("trained", "done", gpu=True)
    done = {"status": {"phase": "Succeeded"}}
    stage.plane.request("PATCH", "/api/v1/namespaces/system/pods/trained/status", done)
    eventually(lambda: len(stage.plane.list("v1", "Pod")) == 10)

    (idle,) = bill(fleet, "--live")["idle"]

    holders = {n["name"]: [one["name"] for one in n["heldBy"]] for n in idle["nodes"]}
    assert holders == {"done": [], "empty": [], "shared": ["web", "stray"]}
    assert "3 of 4 nodes, 2 above the minimum; a month: $39,712" in fleet.run("cost", "--live").said
    audit = Fleet(tmp_path / "elsewhere").run("cost", "--live")
    assert "gpu: 3 of 4 nodes, 3 above the minimum; a month: unknown" in audit.said
    assert "Set spec.cost" not in audit.said
    assert "Next: poolsync init --live" in audit.said
    reader = account(stage, tmp_path, "nodes", "daemonsets", "deployments", "statefulsets")
    refused = fleet.run("cost", "--live", "--kubeconfig", reader)
    assert refused.code == 2
    assert "right to list pods" in refused.said
    assert "Dedicated nodes with" not in refused.said
