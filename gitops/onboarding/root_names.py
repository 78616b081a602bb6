"""Names the clusters that the roots are for, by the surest sign that the layout gives."""

import posixpath
import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import permutations, product
from typing import NamedTuple

from gitops.model.grouping import grouped
from gitops.onboarding.rivals import rivals
from gitops.onboarding.roots import Roots
from gitops.onboarding.scan import BASES, CLUSTER_FOLDERS, COMMON, ENVIRONMENT, KUSTOMIZE, Scan
from gitops.sources.kinds import SourceKind


class Mark(NamedTuple):
    """The step of a path that looks like a cluster's name."""

    rank: int
    """The lower, the surer."""
    above: tuple[str, ...]
    name: str

    @property
    def is_overlay(self) -> bool:
        return self.above[-1:] == ("overlays",)


def root_names(found: Scan, starts: Roots, others: Iterable[str]) -> dict[str, str]:
    """The cluster of each path that names one. `others` are files of pools, values and code."""
    marks = {path: mark for path in (*starts, *others) if (mark := mark_of(found, path))}
    synced = [start for start in starts if start not in found.entries]
    in_clusters = {path: mark for path, mark in marks.items() if path in starts and not mark.rank}
    if len(synced) > 1:
        names = _synced(found, synced)
        return _unsynced(in_clusters, names) | names
    for start in starts.keys() - marks.keys():
        # A root Application is for the cluster whose folder it deploys.
        if found.entries.get(start) in (SourceKind.ARGO, SourceKind.FLUX):
            named = {mark for f in found.named_by(start) if (mark := mark_of(found, f))}
            if len({mark.name for mark in named}) == 1:
                marks[start] = min(named)
    if marks := _surest(marks):
        marks = in_clusters | marks
        marks |= _peers(found, marks, starts)
        return _deepened(found, marks, marks.keys() & starts.keys())
    return _siblings(found, starts)


def mark_of(found: Scan, path: str) -> Mark | None:
    steps = _steps(found, path)
    # Other files are the parts of a cluster, but these may be a whole one.
    whole = found.entries.get(path) is SourceKind.HELMFILE or (
        found.entries.get(path) is SourceKind.ARGO and "ApplicationSet" not in found.text(path)
    )
    steps = steps if whole else steps[: path.count("/")]
    marks = []
    for at, step in enumerate(steps):
        above = [CLUSTER_FOLDERS.index(one) for one in steps[:at] if one in CLUSTER_FOLDERS]
        if at and steps[at - 1] in CLUSTER_FOLDERS and step not in CLUSTER_FOLDERS:
            marks.append(Mark(min(above), steps[:at], step))
        elif not above and ENVIRONMENT.fullmatch(step):
            marks.append(Mark(len(CLUSTER_FOLDERS), steps[:at], step))
    return next((mark for mark in marks[:1] if mark.name not in COMMON), None)


def _steps(found: Scan, path: str) -> tuple[str, ...]:
    """Its folders, and its name unless it stands for the folder."""
    *folders, file = path.split("/")
    own = re.sub(r"(\.ya?ml|\.json|\.gotmpl)+$", "", file)
    return (*folders, own) if file and found.entries.get(path) not in KUSTOMIZE else (*folders,)


def _synced(found: Scan, paths: Sequence[str]) -> dict[str, str]:
    """Each bootstrap path, without the steps that all have."""
    steps = {path: _steps(found, path) for path in paths}
    usual = set.intersection(*map(set, steps.values())) | {*CLUSTER_FOLDERS}
    names = {}
    for path, own in steps.items():
        name = next((mark.name for mark in [mark_of(found, path)] if mark), None)
        names[path] = "-".join(s for s in own if s not in usual or s == name) or own[-1]
    return names


def _unsynced(marks: Mapping[str, Mark], synced: Mapping[str, str]) -> dict[str, str]:
    """Clusters that are not bootstrapped yet are named from as deep as those that are."""
    depth, known, names = min(path.count("/") for path in synced), {*synced.values()}, {}
    for path, mark in marks.items():
        deeper = [] if mark.name in known else _folders(path)[len(mark.above) + 1 : depth]
        name = "-".join((mark.name, *deeper))
        is_group = name not in known and any(one.startswith(f"{name}-") for one in known)
        if not is_group and COMMON.isdisjoint(deeper):
            names[path] = name
    return names


def _folders(path: str) -> list[str]:
    return path.split("/")[:-1]


def _peers(found: Scan, marks: Mapping[str, Mark], starts: Collection[str]) -> dict[str, Mark]:
    """`perf` is a cluster too, if it lies beside `prod` and deploys the same."""
    plain = {start for start in starts if start not in marks and not mark_of(found, start)}
    peers = {}
    for group in sorted(rivals(found, starts, any_workload=True)) if plain else ():
        for path, other in product(plain.intersection(group), filter(marks.get, group)):
            own, theirs, at = _folders(path), _folders(other), len(marks[other].above)
            beside = own[:at] + own[at + 1 :] == theirs[:at] + theirs[at + 1 :]
            if beside and len(own) == len(theirs) > at and own[at] not in BASES:
                peers[path] = marks[other]._replace(name=own[at])
    return peers


def _surest(marks: Mapping[str, Mark]) -> dict[str, Mark]:
    """Those of the best rank that has several names."""
    for _, paths in sorted(grouped((mark.rank, path) for path, mark in marks.items()).items()):
        chosen = {path: marks[path] for path in paths}
        families = [{*names} for names in grouped(mark[1:] for mark in chosen.values()).values()]
        fullest = max(families, key=len)
        if len(fullest) > 1 and all(mark.is_overlay for mark in chosen.values()):
            # The overlays of other components may be variants, such as `ha` and `minimal`.
            names = set().union(*(f for f in families if 2 * len(f & fullest) >= len(f)))
            chosen = {path: mark for path, mark in chosen.items() if mark.name in names}
        if len({mark.name for mark in chosen.values()}) > 1:
            return chosen
    return dict(marks) if all(mark.rank == 0 for mark in marks.values()) else {}


def _deepened(found: Scan, marks: Mapping[str, Mark], starts: Collection[str]) -> dict[str, str]:
    """`prod` is `prod-00` and `prod-01`, where folders in it deploy the same or are stages."""
    telling: dict[str, set[int]] = {path: set() for path in marks}
    for mark, those in grouped((marks[start], start) for start in sorted(starts)).items():
        own = [start for start in those if mark_of(found, start) == mark]
        at = len(mark.above) + 1
        inner = {start: "".join(_folders(start)[at : at + 1]) for start in own}
        stages = [start for start in own if ENVIRONMENT.fullmatch(inner[start])]
        for start in stages if len({inner[start] for start in stages}) > 1 else ():
            telling[start].add(at)
        for group in rivals(found, own, any_workload=True) if len(own) > 1 else ():
            for one, other in permutations(group, 2):
                at = len(posixpath.commonprefix([_steps(found, one), _steps(found, other)]))
                if at < min(one.count("/"), other.count("/")):
                    telling[one].add(at)
    names = {
        path: "-".join((mark.name, *(_steps(found, path)[at] for at in sorted(telling[path]))))
        for path, mark in marks.items()
    }
    split = {marks[path].name for path in marks if telling[path]}
    names = {path: name for path, name in names.items() if name not in split}
    return names if len({*names.values()}) > 1 else _siblings(found, starts)


def _siblings(found: Scan, starts: Collection[str]) -> dict[str, str]:
    """Rivals whose paths differ in one step, such as `east/` and `west/`, are named by it."""
    steps = {start: _steps(found, start) for start in starts}

    def alike(paths: Iterable[str]) -> Mapping[tuple[tuple[str, ...], ...], list[str]]:
        places = ((path, steps[path], at) for path in paths for at in range(len(steps[path])))
        return grouped(((own[:at], own[at + 1 :]), path) for path, own, at in places)

    everyone, names = alike(starts), {}
    for group in sorted(rivals(found, starts)):
        for pattern, those in alike(group).items():
            # Among many components, two may be alternatives.
            if len(those) > 1 and 2 * len(those) >= len(everyone[pattern]):
                words = {path: re.split("[-_.]", steps[path][len(pattern[0])]) for path in those}
                usual = set.intersection(*map(set, words.values()))
                for path, own in words.items():
                    names[path] = "-".join([word for word in own if word not in usual] or own)
    return names
