"""What keeps `gitops/` easy to find one's way in."""

import ast
from collections import Counter, defaultdict
from importlib import import_module
from pathlib import Path
from typing import get_origin

import gitops

PACKAGE = Path(gitops.__file__).parent
MODULES = {
    file.relative_to(PACKAGE.parent): ast.parse(file.read_bytes())
    for file in sorted(PACKAGE.rglob("*.py"))
}
MOST_MODULES = 21


def public_classes(module):
    return [n for n in module.body if isinstance(n, ast.ClassDef) and not n.name.startswith("_")]


def public_aliases(file, module):
    """Only its value tells an alias from a constant or a type variable."""
    targets = (
        target
        for node in module.body
        if isinstance(node, ast.Assign | ast.AnnAssign)
        for target in (node.targets if isinstance(node, ast.Assign) else [node.target])
    )
    for name in (t.id for t in targets if isinstance(t, ast.Name) and t.id[0].isupper()):
        value = getattr(import_module(".".join(file.with_suffix("").parts)), name)
        if not name.isupper() and (isinstance(value, type) or get_origin(value)):
            yield name


def test_every_public_class_has_a_docstring():
    bare = [
        f"{file}: {node.name}"
        for file, module in MODULES.items()
        for node in public_classes(module)
        if not ast.get_docstring(node)
    ]
    assert bare == []


def test_no_two_public_classes_or_type_aliases_share_a_name():
    files = defaultdict(list)
    for file, module in MODULES.items():
        for name in (*(n.name for n in public_classes(module)), *public_aliases(file, module)):
            files[name].append(str(file))
    assert {"Plan", "KeyPath", "Splice", "Word"} <= files.keys()
    assert {name: those for name, those in files.items() if len(those) > 1} == {}


def test_no_folder_holds_too_many_modules():
    counts = Counter(str(file.parent) for file in MODULES if file.name != "__init__.py")
    assert {folder: count for folder, count in counts.items() if count > MOST_MODULES} == {}
