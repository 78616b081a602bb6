"""The `kustomize` program, or the one within `kubectl`, run on files that we wrote ourselves."""

import os
import shutil
import tempfile
import threading
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path

from gitops.model.errors import InputError
from gitops.render.cache import fingerprint
from gitops.render.process import bare_environment, run

_SMALL_BYTES = 2**17


class KustomizeError(InputError):
    """A failure that kustomize reported. It may quote objects, so it is scrubbed when shown."""


class Kustomize:
    """The installed kustomize, run in a scratch folder on copies of the files.

    No flag enables plugins, functions or Helm, and each folder may read only its own files.
    """

    missed = False
    """Whether it was needed, and is not installed."""

    def __init__(self, scratch: Path, timeout: float) -> None:
        self._scratch = scratch
        self._timeout = timeout
        self._built: dict[str, str] = {}
        self._asking = threading.Lock()
        self._version: tuple[object, ...] = ()
        self._processes = threading.BoundedSemaphore(os.cpu_count() or 2)

    @property
    def version(self) -> tuple[object, ...]:
        """Its size counts too, since one that is built from source may not know its number."""
        with self._asking:
            if not self._version:
                program, verb = self._command
                asking = [program, "version", *["--client"] * (verb != "build")]
                env = bare_environment() | {"KUBECONFIG": str(self._scratch / "none")}
                said = run(asking, folder=self._scratch, env=env, timeout=self._timeout)
                self._version = said.stdout, Path(program).stat().st_size
            return self._version

    def build(self, files: Mapping[str, bytes], root: str) -> str:
        key = fingerprint([root, *(part for file in sorted(files.items()) for part in file)])
        if key not in self._built:
            self._built[key] = self._run(files, root)
        return self._built[key]

    def _run(self, files: Mapping[str, bytes], root: str) -> str:
        command = [*self._command, root]
        with tempfile.TemporaryDirectory(dir=self._scratch) as temporary:
            folder = Path(temporary).resolve()
            for name, content in files.items():
                (folder / name).parent.mkdir(exist_ok=True)
                (folder / name).write_bytes(content)
            env = bare_environment()
            env |= dict.fromkeys(("KUSTOMIZE_PLUGIN_HOME", "KUBECONFIG"), str(folder / "none"))
            if sum(map(len, files.values())) < _SMALL_BYTES:
                env["GOGC"] = "400"  # Go spends up to a third of a small build on its garbage.
            with self._processes:
                ran = run(command, folder=folder, env=env, timeout=self._timeout)
        if not ran.ok:
            lines = ran.stderr.replace(f"{folder}/", "").splitlines()
            said = " ".join(line.strip() for line in lines if not line.startswith("# Warning"))
            raise KustomizeError(said.removeprefix("Error: ").removeprefix("error: "))
        return ran.stdout

    @cached_property
    def _command(self) -> list[str]:
        for name, verb in (("kustomize", "build"), ("kubectl", "kustomize")):
            if program := shutil.which(name):
                return [str(Path(program).absolute()), verb]
        self.missed = True
        raise InputError(
            "kustomizations need kustomize or kubectl, and neither is installed. Install one "
            "(https://kubectl.docs.kubernetes.io/installation/)."
        )
