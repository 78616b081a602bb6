"""A fleet's files in a temporary folder, and poolsync run on them."""

import contextlib
import io
import json
import subprocess
from dataclasses import dataclass
from textwrap import dedent

import yaml

from gitops.cli.app import run
from gitops.files.root import open_tree
from gitops.planner import Options, make_plan
from tests.support.builders import config


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def said(self):
        """Everything that it printed, as one line."""
        return " ".join(f"{self.out} {self.err}".split())


class _Unaliased(yaml.SafeDumper):
    def ignore_aliases(self, data):
        return True


class Fleet:
    def __init__(self, root):
        self.root = root
        root.mkdir(parents=True, exist_ok=True)
        self._config = config(pools=["pools/"])

    def write(self, name, *documents):
        """Text and bytes are written as they are, and data as YAML documents."""
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        (content, *_) = documents
        if not isinstance(content, str | bytes):
            content = yaml.dump_all(documents, Dumper=_Unaliased, sort_keys=False)
        path.write_bytes(content if isinstance(content, bytes) else dedent(content).encode())
        return self

    def read(self, name):
        return (self.root / name).read_bytes().decode()

    def load(self, name):
        return yaml.safe_load(self.read(name))

    def snapshot(self):
        files = (p for p in self.root.rglob("*") if p.is_file() and ".git" not in p.parts)
        return {path.relative_to(self.root).as_posix(): path.read_bytes() for path in files}

    def pools(self, *pools):
        return self.write("pools/pools.yaml", *pools)

    def manifests(self, *objects):
        return self.write("manifests/system.yaml", *objects).configure(manifests=["manifests/"])

    def configure(self, **fields):
        self._config |= fields
        return self.write("poolsync.yaml", self._config)

    def chart(self, *templates, at="charts/app", defaults=None, **metadata):
        name = at.rpartition("/")[2]
        self.write(
            f"{at}/Chart.yaml", {"apiVersion": "v2", "name": name, "version": "1.0.0"} | metadata
        )
        self.write(f"{at}/values.yaml", defaults or {})
        return self.write(f"{at}/templates/all.yaml", "".join(templates).encode())

    def release(self, content="", *, name="app", **fields):
        """Lists a release of `charts/<name>`, with `content` in `values/<name>.yaml`."""
        usual = {"chart": f"charts/{name}", "values": [f"values/{name}.yaml"]}
        if "values" not in fields:
            self.write(f"values/{name}.yaml", content)
        release = {"name": name, "namespace": "system", **usual, **fields}
        return self.configure(releases=[*self._config.get("releases", []), release])

    def plan(self, **options):
        return make_plan(open_tree(self.root), Options(**options))

    def findings(self, **options):
        """Each finding's code, and the name of its workload."""
        return [(f.code, f.workload and f.workload.name) for f in self.plan(**options).findings]

    def run(self, *arguments):
        """The command line, in this process."""
        out, err = (io.TextIOWrapper(io.BytesIO(), "utf-8", newline="") for _ in range(2))
        with (
            contextlib.chdir(self.root),
            contextlib.redirect_stdout(out),
            contextlib.redirect_stderr(err),
        ):
            code = run(arguments)
        for stream in (out, err):
            stream.flush()
        return Result(code, *(stream.buffer.getvalue().decode() for stream in (out, err)))

    def sync(self, *flags, code=0):
        """Runs `sync`, and holds that another one, even with --prune, writes nothing."""
        result = self.run("sync", "-o", "json", *flags)
        assert result.code == code, result.said
        assert self.run("diff", "-o", "patch", "--prune", *flags).out == ""
        return result.json

    def tolerations(self, file="manifests/system.yaml"):
        """Each workload's list, read without poolsync."""
        return _lists(self.read(file))

    def rendered(self, chart="charts/app", *values, helm="helm"):
        """Each workload's list, by a plain `helm template`."""
        files = [
            f"--values={file}" for file in values or [f"values/{chart.rpartition('/')[2]}.yaml"]
        ]
        command = [helm, "template", "rel", chart, *files]
        done = subprocess.run(command, cwd=self.root, capture_output=True, text=True, check=True)
        return _lists(done.stdout)


def _lists(text):
    found = {}
    for document in filter(None, yaml.safe_load_all(text)):
        spec = document.get("spec") or {}
        pod = spec.get("template", {}).get("spec", spec)
        found[document["metadata"]["name"]] = pod.get("tolerations") or []
    return found
