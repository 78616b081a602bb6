"""What deploys what. `check` and `init` both ask it which files to start from."""

from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class DeployGraph:
    """Files and builds, each with those that it deploys or is made of. A file is its name."""

    edges: Mapping[Hashable, Collection[Hashable]]

    def reach(self, start: Hashable) -> set[str]:
        """The files that a node leads to, and itself if it is one."""
        reached, ahead = {start}, [start]
        while ahead:
            new = set(self.edges.get(ahead.pop(), ())) - reached
            reached |= new
            ahead += new
        return {node for node in reached if isinstance(node, str)}

    def outermost(self, starts: Mapping[str, Hashable]) -> dict[str, set[str]]:
        """Those of these files that no other deploys, each with all that its node reaches.

        Where files deploy each other, as at the top of a Flux tree, the first stands for all.
        """
        reach = {file: self.reach(node) for file, node in starts.items()}
        kept: dict[str, set[str]] = {}
        taken: set[str] = set()
        # Whoever deploys a file reaches all that it reaches, and more. So the widest come first.
        for file in sorted(reach, key=lambda file: -len(reach[file])):
            if file not in taken:
                kept[file] = reach[file]
                taken |= reach[file]
        return kept
