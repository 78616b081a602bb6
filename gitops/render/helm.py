"""The `helm` program, versions 3 and 4, with no plugins, cluster or state of the user's."""

import os
import re
import shutil
import tempfile
import threading
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from textwrap import shorten

from gitops.model.errors import InputError
from gitops.render.chart import Chart
from gitops.render.lookups import with_secrets_found
from gitops.render.process import InterruptedRunError, bare_environment, run

_OLDEST = (3, 16)
_HOW_TO_GET = (
    "Install Helm 3.16 or later (https://helm.sh/docs/intro/install/), or name it with --helm."
)
_NOTHING_FOUND = re.compile(r"nil pointer|untyped nil|invalid value|got interface")
_VERDICT = re.compile(r"^(Error|panic): ", re.MULTILINE)
_SHORTAGE = re.compile(
    r"out of memory|cannot allocate memory|no space left|quota exceeded|too many open files"
    r"|resource temporarily unavailable|input/output error"
)
_CALLER = re.compile(
    r'\S+:\d+:?\s+executing "[^"]*" at <[^>]*>: error calling include: (template: )?'
)
_NOISE = re.compile(
    r"^(Use --debug flag|WARNING:|level=(WARN|INFO)|(coalesce|walk)\.go|\d{4}/\d\d/)"
)


class HelmError(InputError):
    """A failure that Helm reported. It may quote values, so it is scrubbed before it is shown."""


class HelmBreakdownError(HelmError, InterruptedRunError):
    """A failure of the machine that runs Helm, and not of the chart. It must not be cached."""


@dataclass(frozen=True, slots=True)
class Target:
    """The release and the cluster that a chart is rendered for."""

    name: str
    namespace: str
    kube_version: str | None = None
    api_versions: tuple[str, ...] = ()


class Helm:
    """The installed Helm, run in a scratch folder on copies of the charts."""

    missed = False
    """Whether it was needed, and is not installed."""

    def __init__(self, program: str, scratch: Path, timeout: float) -> None:
        self._program = program
        self.scratch = scratch
        self._timeout = timeout
        self._copies: dict[str, Path] = {}
        self._lock = threading.Lock()
        self._processes = threading.BoundedSemaphore(os.cpu_count() or 2)
        self._build = ""
        self._asking = threading.Lock()

    @property
    def build(self) -> str:
        """Its version, and all else that tells it from another Helm with the same number."""
        with self._asking:
            self._build = self._build or self._ask_build()
            return self._build

    @property
    def version(self) -> tuple[int, ...]:
        return _version_in(self.build)

    @contextmanager
    def version_asked_meanwhile(self) -> Iterator[None]:
        """Helm is slow to start. A failure is raised later, to whoever needs the version."""
        with ThreadPoolExecutor(1) as background:
            background.submit(lambda: self.version)
            yield

    def _ask_build(self) -> str:
        try:
            said = self.run(["version", "--template", "{{.Version}}\n{{.}}"])
        except HelmError as error:
            complaint = shorten(error.message, 120, placeholder=" ...").rstrip(".")
            message = f"`{self._program} version` failed: {complaint}. {_HOW_TO_GET}"
            raise InputError(message) from None
        if _version_in(said) < _OLDEST:
            version = said.strip().partition("\n")[0][:20]
            raise InputError(f"Helm {version} is too old. {_HOW_TO_GET}")
        return said

    def template(
        self, chart: Chart, target: Target, values: Sequence[bytes], *, validate: bool = True
    ) -> str:
        """The manifests of a chart, with files of values in the order of `helm -f`."""
        try:
            return self._template(chart, target, values, validate)
        except HelmError as error:
            if not _NOTHING_FOUND.search(error.message) or not (copy := with_secrets_found(chart)):
                raise
            try:
                return self._template(copy, target, values, validate)
            except HelmBreakdownError:
                raise
            except HelmError:
                raise error from None

    def _template(
        self, chart: Chart, target: Target, values: Sequence[bytes], validate: bool
    ) -> str:
        flags = [f"--namespace={target.namespace}"]
        flags += [f"--kube-version={target.kube_version}"] if target.kube_version else []
        flags += [f"--api-versions={version}" for version in target.api_versions]
        # Helm would fetch a schema's remote references.
        flags += [] if validate and not chart.remote_schema else ["--skip-schema-validation"]
        copy = self._copy_of(chart)
        with tempfile.TemporaryDirectory(dir=self.scratch) as folder:
            for index, layer in enumerate(values):
                # Helm 4 drops a last line without an end if its length is a multiple of 4,096.
                end = b"\n" if layer.startswith(b"{") else b""
                Path(folder, f"values-{index + 1}.yaml").write_bytes(layer + end)
                flags.append(f"--values=values-{index + 1}.yaml")
            return self.run(["template", *flags, "--", target.name, str(copy)], Path(folder))

    def run(
        self,
        arguments: Sequence[str],
        folder: Path | None = None,
        env: Mapping[str, str] | None = None,
        patience: float = 1,
    ) -> str:
        """`patience` multiplies the time-out."""
        program = shutil.which(self._program)
        if program is None:
            self.missed = True
            raise InputError(f"charts need {self._program}, which is not installed. {_HOW_TO_GET}")
        with self._processes:
            ran = run(
                [str(Path(program).absolute()), *arguments],
                folder=folder or self.scratch,
                env={**self._environment, **(env or {})},
                timeout=self._timeout * patience,
            )
        if not ran.ok:
            lasting = _VERDICT.search(ran.stderr) and not _SHORTAGE.search(ran.stderr)
            raise (HelmError if lasting else HelmBreakdownError)(self._complaint(ran.stderr))
        return ran.stdout

    @cached_property
    def _environment(self) -> dict[str, str]:
        home = self.scratch / "helm"
        return bare_environment() | {
            "HELM_CACHE_HOME": str(home / "cache"),
            "HELM_CONFIG_HOME": str(home / "config"),
            "HELM_DATA_HOME": str(home / "data"),
            "HELM_NO_PLUGINS": "1",
            "DOCKER_CONFIG": str(home / "docker"),
            "KUBECONFIG": str(home / "no-kubeconfig"),
            "TMPDIR": str(self.scratch),
            # Helm lives for a moment, and spends a tenth of it collecting a few megabytes.
            "GOGC": "400",
        }

    def _copy_of(self, chart: Chart) -> Path:
        """Helm sees only the bytes that were read and checked, never the user's tree."""
        with self._lock:
            if chart.digest not in self._copies:
                self._copies[chart.digest] = chart.write(self.scratch / "charts" / chart.digest)
            return self._copies[chart.digest]

    def _complaint(self, stderr: str) -> str:
        if "out of memory" in stderr or "cannot allocate memory" in stderr:
            return "it ran out of memory"
        text = re.sub(rf"{re.escape(str(self.scratch))}(/charts/\w+)?/?", "", stderr)
        lines = [line.strip() for line in text.splitlines() if not _NOISE.match(line)]
        # The cause comes last, after every template on the way to it.
        said = " ".join(filter(None, lines)).removeprefix("Error: ")
        first, *rest = _CALLER.split(said)[::2]
        return (first + rest[-1] if len(rest) > 1 else said) or "it gave no reason"


def _version_in(build: str) -> tuple[int, ...]:
    found = re.match(r"v?(\d+)\.(\d+)(?:\.(\d+))?", build)
    return tuple(int(part or 0) for part in found.groups()) if found else ()
