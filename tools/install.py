"""Installs pinned programs into .tools, so that a contributor needs nothing but Python."""

import asyncio
import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import rattler

CHANNEL = "conda-forge"
TOOLS = Path(__file__).resolve().parent.parent / ".tools"


class Toolset(NamedTuple):
    """Packages that share a prefix, and the programs to link from it: link name -> program."""

    pins: list[str]
    links: dict[str, str]
    only_if_missing: bool = False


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
    "flux": Toolset(["flux==2.8.8"], linked("flux")),
    "helmfile": Toolset(["helmfile==1.5.2"], linked("helmfile")),
    "tofu": Toolset(
        [
            "opentofu==1.11.5",
            "terraform-provider-helm==3.1.2",
            "terraform-provider-kubernetes==3.1.0",
        ],
        linked("tofu"),
    ),
    "gitea": Toolset(["gitea==1.25.5"], linked("gitea")),
    "actionlint": Toolset(["actionlint==1.7.12"], linked("actionlint")),
    # The newest, for `make newest`. A link would put it before the contributor's own on PATH.
    "python": Toolset(["python==3.15.1", "pip"], {}),
    "openssh": Toolset(["openssh==10.2p1"], linked("ssh", "ssh-keygen"), only_if_missing=True),
    "gnupg": Toolset(["gnupg==2.5.18"], linked("gpg", "gpgconf"), only_if_missing=True),
}
# The programs that conda-forge lacks, and the packages that hold each in some release of Debian.
DEBIAN_PACKAGES = {"promtool": ("promtool", "prometheus"), "docker-registry": ("docker-registry",)}


async def install(name: str, toolset: Toolset) -> None:
    if toolset.only_if_missing and all(map(shutil.which, toolset.links)):
        return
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


def unpack(name: str) -> None:
    """From a Debian package that is not installed, so this needs no root and starts no service."""
    program = TOOLS / "bin" / name
    if program.exists() or shutil.which(name):
        return
    for package in DEBIAN_PACKAGES[name] if shutil.which("apt-get") else ():
        with tempfile.TemporaryDirectory(dir=TOOLS) as folder:
            script = f"apt-get download {package} && dpkg --extract {package}_*.deb ."
            subprocess.run(["sh", "-c", script], cwd=folder, capture_output=True)
            if (unpacked := Path(folder, "usr/bin", name)).exists():
                print(f"Installing {name}", file=sys.stderr)
                unpacked.replace(program)
                return
    print(
        f"{name} is missing, so the tests that need it will fail. Run `apt-get update` and try "
        "again, or put it on PATH.",
        file=sys.stderr,
    )


async def main(names: list[str]) -> None:
    (TOOLS / "bin").mkdir(parents=True, exist_ok=True)
    for name in names or [*TOOLSETS, *DEBIAN_PACKAGES]:
        if name in DEBIAN_PACKAGES:
            unpack(name)
        else:
            await install(name, TOOLSETS[name])


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1:]))
    # rattler's threads may call into an interpreter that is shutting down, and crash it.
    os._exit(0)
