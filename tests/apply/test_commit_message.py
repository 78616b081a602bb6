from gitops.apply.commit_message import commit_message, subject
from tests.support.builders import daemonset, db_pool, deployment, exists, gpu_pool, pool


def test_a_closed_leak_names_the_pool_that_the_entry_opened(fleet):
    fleet.pools(pool(), gpu_pool()).manifests(deployment(tolerations=[exists()]))
    lines = commit_message(fleet.plan()).splitlines()
    assert lines[0] == "Keep services off pool gpu"
    assert "- remove *:*, which opened pool gpu" in lines
    assert "- Deployment system/web leaves pool gpu" in lines


def test_pruning(fleet):
    fleet.pools(pool(), db_pool()).manifests(daemonset()).sync()
    assert subject(fleet.pools(pool()).plan(prune=True)) == "Remove tolerations that no pool needs"


def test_many_pools_keep_the_message_short_and_no_name_starts_a_line(fleet):
    fleet.pools(*(db_pool(f"a-pool-with-a-long-name-{number}") for number in range(60)))
    fleet.write("manifests/a\nSigned-off-by: x.yaml", daemonset()).configure(
        manifests=["manifests/"]
    )
    lines = commit_message(fleet.plan()).splitlines()
    assert lines[0] == "Tolerate 60 pools"
    assert lines[2].startswith("In manifests/a Signed-off-by: x.yaml")
    assert max(map(len, lines[3:])) <= 72
    assert len(lines) < 20
