"""Makes edits to a file's bytes, touching nothing else, and proves it by reading them again."""

from collections.abc import Sequence
from typing import Any

from gitops.model.edits import HeldDocument, KeyPath, Splice, dotted
from gitops.model.errors import EditError, InputError, Place
from gitops.model.grouping import grouped
from gitops.yamledit.changes import PathChange, RefusedError, applied
from gitops.yamledit.compose import CONTROL_LINE, compose, compose_held
from gitops.yamledit.documents import held_root, parse
from gitops.yamledit.embedded import EmbeddedYaml, reads_as
from gitops.yamledit.emit import Style
from gitops.yamledit.layout import habits
from gitops.yamledit.nodes import YamlNode
from gitops.yamledit.patches import TextPatch, patched
from gitops.yamledit.rewrite import rewrite
from gitops.yamledit.text import SourceText, decode, encode


class SpliceError(EditError):
    """An edit that `splice` refuses. `cause` is the message without its opening words."""

    def __init__(self, cause: str, place: Place | None, opening: str = "") -> None:
        super().__init__(opening + cause, place)
        self.cause = cause


def splice(data: bytes, file: str, edits: Sequence[Splice]) -> bytes:
    """`data` with `edits`, which all refer to it as it is now.

    The result parses to the old values with those changes and no other, or it raises `SpliceError`.
    """
    if not edits:
        return data
    try:
        source = SourceText(decode(data, file), Place(file))
        roots = compose(source)
    except InputError as error:
        raise SpliceError(error.message, error.place) from None
    json = file.endswith(".json") and (source.is_json or not source.text.strip())
    editor = _Editor(source, roots, Style(json=True, json_indent="  ") if json else Style())
    by_document = grouped((edit.address.document, edit) for edit in edits)
    for index, its_edits in by_document.items():
        if not 0 <= index < len(roots):
            raise SpliceError(f"the file has no document {index + 1} to edit.", Place(file))
        try:
            editor.edit(index, PathChange.of(its_edits))
        except RefusedError as refused:
            raise _error(data, file, index, refused.path, str(refused)) from None
    text = patched(source, editor.patches)
    if not reads_as(text, editor.documents):
        address = edits[0].address
        reason = "its layout is such that other values would change. Make the change by hand"
        raise _error(data, file, address.document, address.path, reason)
    return encode(text, data)


class _Editor:
    """Gathers the patches to one text, and the values that its documents must then have."""

    def __init__(self, source: SourceText, roots: list[YamlNode], default: Style) -> None:
        self.source = source
        self.roots = roots
        self.style = habits(source, roots, default)
        self.patches: list[TextPatch] = []
        self.documents: list[Any] = [root.value for root in roots]
        self.strings: dict[PathChange, EmbeddedYaml] = {}

    def edit(self, index: int, change: PathChange) -> None:
        root = self.roots[index]
        self.documents[index] = applied(change, root.value, self.edit_string)
        if not (self.documents[index] or change.path or getattr(root, "flow", True)):
            self.documents[index] = None  # Its last key has gone.
        self.patches += rewrite(self.source, self.style, root, change, self.edit_string)

    def edit_string(self, string: str, change: PathChange) -> EmbeddedYaml:
        if change in self.strings:
            return self.strings[change]
        source = SourceText(str(string) if string.strip() else "", self.source.origin)
        try:
            roots = compose_held(source)
        except InputError as error:
            reason = f"its text is not YAML: {error.message.removesuffix('.')}"
            raise RefusedError(reason, change.path[:-1]) from None
        inner = _Editor(source, roots, Style(self.style.indent, self.style.dash))
        picked = {s.index: one for s, one in change.below.items() if isinstance(s, HeldDocument)}
        for index, its in (picked or {roots.index(held_root(roots)): change}).items():
            inner.edit(index, its)
        text = patched(source, inner.patches)
        actions_stay = CONTROL_LINE.findall(text) == CONTROL_LINE.findall(source.text)
        if text.count("_{") > source.text.count("_{") or not actions_stay:
            raise RefusedError("a placeholder in its text would be rewritten", change.path[:-1])
        # One final newline is what makes the text fit a plain `|` block.
        tidy = text.rstrip("\n") + "\n"
        if tidy != text and reads_as(tidy, inner.documents):
            text = tidy
        edited = self.strings[change] = EmbeddedYaml(text)
        edited.patches, edited.documents = inner.patches, inner.documents
        return edited


def _error(data: bytes, file: str, document: int, path: KeyPath, reason: str) -> SpliceError:
    place = parse(data, file)[document].place(path)
    return SpliceError(f"{dotted(path) or 'the document'}: {reason}.", place, "cannot edit ")
