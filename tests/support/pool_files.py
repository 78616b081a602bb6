"""Reads pools from files that a test writes."""

from textwrap import dedent

from gitops.config.settings import ClusterConfig, ListedPath
from gitops.files.tree import Disk, Tree
from gitops.inventory.read import read_inventory


class Read:
    def __init__(self, inventory):
        self.inventory = inventory
        self.pools = {pool.name: pool for pool in inventory.pools}
        self.findings = [f"{f.code} {f.place}: {f.message}" for f in inventory.findings]

    @property
    def taints(self):
        """By pool; None where they are not known."""
        return {
            name: None if pool.taints_unknown else [str(taint) for taint in pool.taints]
            for name, pool in self.pools.items()
        }

    @property
    def pool(self):
        """The only pool, read without a finding."""
        assert self.findings == []
        (pool,) = self.pools.values()
        return pool

    @property
    def finding(self):
        (finding,) = self.findings
        return finding


def read_files(root, files, pools=(".",)):
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(
            text if isinstance(text, bytes) else dedent(text).lstrip().encode()
        )
    config = ClusterConfig(pools=tuple(map(ListedPath, pools)))
    return Read(read_inventory(Tree(Disk(root)), config))


def native(name, spec):
    return f"apiVersion: poolsync.dev/v1\nkind: Pool\nmetadata: {{name: '{name}'}}\nspec: {spec}\n"


def node_pool(name="main", spec="{}"):
    """Karpenter's."""
    head = f"apiVersion: karpenter.sh/v1\nkind: NodePool\nmetadata: {{name: {name}}}\n"
    return f"{head}spec:\n  template:\n    spec: {spec}\n"
