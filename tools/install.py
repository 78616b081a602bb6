"""Installs pinned programs into .tools, so that a contributor needs nothing but Python."""

import asyncio
import shutil
import sys
from pathlib import Path
from typing import NamedTuple

import rattler

CHANNEL = "conda-forge"
TOOLS = Path(__file__).resolve().parent.parent / ".tools"


class Toolset(NamedTuple):
    """Packages that share a prefix, and the programs to link from it: link name -> program."""

    pins: list[str]
    links: dict[str, str]


def linked(*programs: str) -> dict[str, str]:
    return {program: program for program in programs}


TOOLSETS = {
    "helm": Toolset(["kubernetes-helm==4.2.0"], linked("helm")),
    "helm3": Toolset(["kubernetes-helm==3.19.0"], {"helm3": "helm"}),
    "kustomize": Toolset(["kustomize==5.8.1"], linked("kustomize")),
    "kubernetes": Toolset(
        ["etcd==3.4.16", "kubernetes-client==1.34.3", "kubernetes-server==1.34.3"],
        linked("etcd", "kubectl", "kube-apiserver", "kube-controller-manager", "kube-scheduler"),
    ),
    "actionlint": Toolset(["actionlint==1.7.12"], linked("actionlint")),
    # The package has no promtool, but the server too refuses to start on an invalid rule file.
    "prometheus": Toolset(["prometheus==2.34.0"], linked("prometheus")),
}


async def install(name: str, toolset: Toolset) -> None:
    prefix = TOOLS / name
    # The receipt is written last, so an interrupted installation has none and is redone.
    receipt = prefix / "pins.txt"
    pins = " ".join(toolset.pins)
    if not receipt.exists() or receipt.read_text() != pins:
        print(f"Installing {pins}", file=sys.stderr)
        receipt.unlink(missing_ok=True)
        if prefix.exists():
            shutil.rmtree(prefix)
        records = await rattler.solve(
            [CHANNEL], toolset.pins, virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)
        receipt.write_text(pins)
    for link, program in toolset.links.items():
        path = TOOLS / "bin" / link
        if not path.exists():
            if not (prefix / "bin" / program).exists():
                sys.exit(f"{pins} holds no {program}. Correct TOOLSETS in tools/install.py.")
            path.unlink(missing_ok=True)
            path.symlink_to(Path("..", name, "bin", program))


async def main(names: list[str]) -> None:
    (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
    for name in names:
        await install(name, TOOLSETS[name])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:] or list(TOOLSETS)))
