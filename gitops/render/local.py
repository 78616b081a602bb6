"""Reads a chart from the tree, and builds the dependencies that it lacks into the copy."""

import contextlib
import json
import posixpath
import re
from collections.abc import Callable
from typing import Any
from urllib.parse import unquote, urlsplit

from gitops.catalog.catalog import matches
from gitops.files.globs import missing
from gitops.files.tree import FileKind, Tree, join
from gitops.model.errors import InputError, Place
from gitops.render.chart import MAX_CHART_BYTES, SCHEMA, Chart, too_large
from gitops.render.mirrors import Mirrors
from gitops.render.pull import ChartRef, Puller


def chart_at(
    tree: Tree,
    reference: str | ChartRef,
    puller: Puller,
    mirrors: Mirrors,
    above: tuple[str, ...] = (),
) -> Chart:
    """A folder, a packaged chart, or a repository's. `above` are the charts that depend on it."""
    if isinstance(reference, ChartRef):
        if (copy := mirrors.chart(tree, reference)) is None:
            return puller.chart(reference)
        if tree.kind(copy) is None:
            raise InputError(f"the mirror of chart {reference}: {missing(tree, copy)}")
        reference = copy
    path = reference
    name, kind = tree.resolve(path), tree.kind(path)
    if kind is None:
        raise InputError(f"chart {missing(tree, path)} A chart from a repository needs `repo`.")
    if kind is not FileKind.FOLDER:
        return Chart.unpacked(tree.read(name), name)
    if name in above:
        raise InputError("the chart depends on itself.", Place(join(name, "Chart.yaml")))
    try:
        if tree.kind(join(name, "Chart.yaml")) is None:
            raise InputError(f"{path} holds no Chart.yaml. Name the chart's own folder.")
        chart = _read_folder(tree, name)
    except InputError:
        _record_folder(tree, name)
        raise
    return _with_dependencies(tree, chart, puller, mirrors, (*above, name))


def _with_dependencies(
    tree: Tree, chart: Chart, puller: Puller, mirrors: Mirrors, above: tuple[str, ...]
) -> Chart:
    name, files = chart.origin, dict(chart.files)
    present: set[str] = set()
    failures: list[InputError] = []
    mirrored: dict[str, Chart] = {}
    for dependency in chart.dependencies:
        wanted = str(dependency.get("name"))
        if wanted in present or _vendors(chart, wanted):
            continue
        present.add(wanted)
        try:
            where = _dependency(chart, dependency, puller)
            # After a failure nothing more is pulled. Local charts are inputs all the same.
            if failures and isinstance(where, ChartRef) and not mirrors.chart(tree, where):
                continue
            subchart = chart_at(tree, where, puller, mirrors, above)
        except InputError as error:
            failures.append(error.at(Place(join(name, "Chart.yaml"))))
            continue
        if isinstance(where, ChartRef) and mirrors.chart(tree, where):
            mirrored[wanted] = subchart
        # The name is the chart author's, so it is kept out of the path.
        at = f"charts/dependency-{len(present)}"
        built = {f"{at}/{file}": content for file, content in subchart.files.items()}
        files |= {f"{at}.tgz": subchart.archive} if subchart.archive else built
    if failures:
        raise failures[0]
    files |= _asking_for(chart, mirrored)
    return Chart(files, name) if len(files) > len(chart.files) else chart


def _asking_for(chart: Chart, copies: dict[str, Chart]) -> dict[str, bytes]:
    """The chart's list of dependencies, with the versions that their mirrors hold.

    Helm takes another version for another chart, and gives it neither the alias nor its values.
    """
    if not copies:
        return {}
    listed = [
        one | {"version": copy.metadata.get("version")}
        if (copy := copies.get(str(one.get("name"))))
        else one
        for one in chart.dependencies
    ]
    file = "Chart.yaml" if chart.metadata.get("dependencies") else "requirements.yaml"
    text = json.dumps(chart.mapping(file) | {"dependencies": listed}, ensure_ascii=False)
    return {} if listed == chart.dependencies else {file: text.encode()}


def refuse_outside_schemas(tree: Tree, chart: Chart) -> None:
    """Helm reads any file that a schema refers to, and may quote it in an error."""
    for owner, url in chart.schema_references():
        parts = urlsplit(url)
        if parts.scheme != "file":
            continue
        try:
            tree.resolve(posixpath.join("/", unquote(parts.path)))
        except InputError:
            message = f"the schema refers to {url}, outside the repository. Inline that part."
            raise InputError(message, Place(f"{owner.origin}/{SCHEMA}")) from None


def _vendors(chart: Chart, name: str) -> bool:
    """The usual file names are tried first, to spare unpacking the subcharts."""
    usual = re.compile(rf"charts/{re.escape(name)}(/Chart\.yaml|-v?\d+\.\d[^/]*\.tgz)")
    return any(map(usual.fullmatch, chart.files)) or any(c.name == name for c in chart.vendored)


def _read_folder(tree: Tree, folder: str) -> Chart:
    files, size = {}, 0
    start = len(join(folder, ""))
    ignored = _ignore_rules(tree, folder)
    for name in tree.walk(folder, lambda name: ignored(name[start:])):
        files[name[start:]] = content = tree.read(name)
        if (size := size + len(content)) > MAX_CHART_BYTES:
            raise too_large(folder)
    return Chart(files, folder)


def _record_folder(tree: Tree, folder: str) -> None:
    """A chart that fails to load depends on all its files, and not only those read by then."""

    def unreachable(name: str) -> bool:
        try:
            tree.kind(name)
        except InputError:
            return True
        return False

    with contextlib.suppress(InputError):
        tree.record(map(tree.resolve, tree.walk(folder, unreachable)))


def _ignore_rules(tree: Tree, folder: str) -> Callable[[str], bool]:
    """Spares reading what Helm surely ignores. It applies the whole file to the copy itself."""
    file = join(folder, ".helmignore")
    lines = tree.read(file).decode(errors="replace").splitlines() if tree.kind(file) else []
    rules = [line.strip() for line in lines if line.strip() and not line.startswith("#")]
    rules = [] if any(rule.startswith("!") for rule in rules) else rules
    anything = tuple(rule for rule in rules if "/" not in rule)
    folders = tuple(rule[:-1] for rule in rules if rule.find("/") == len(rule) - 1)

    def ignored(name: str) -> bool:
        base = posixpath.basename(name)
        if matches(base, anything):
            return base != ".helmignore"
        return matches(base, folders) and tree.kind(join(folder, name)) is FileKind.FOLDER

    return ignored


def _dependency(chart: Chart, dependency: dict[str, Any], puller: Puller) -> str | ChartRef:
    name, repository = str(dependency.get("name")), str(dependency.get("repository") or "")
    if not repository:
        raise InputError(f"dependency {name} is not in charts/ and names no repository. Add one.")
    if repository.startswith("file://"):
        return posixpath.join(chart.origin, repository.removeprefix("file://"))
    if repository.startswith(("@", "alias:")):
        repository = puller.repository_named(repository.removeprefix("@").removeprefix("alias:"))
    lock = chart.mapping("Chart.lock") or chart.mapping("requirements.lock")
    locked = (d for d in lock.get("dependencies") or () if isinstance(d, dict))
    version = next((d for d in locked if d.get("name") == name), dependency).get("version")
    return ChartRef(repository, name, str(version) if version else None)
