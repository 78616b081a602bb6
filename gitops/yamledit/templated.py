"""Reads YAML in a string whose values may be `{{ placeholders }}`, as an ApplicationSet's are."""

import re

from gitops.model.errors import InputError
from gitops.yamledit.compose import compose
from gitops.yamledit.nodes import YamlNode
from gitops.yamledit.text import SourceText

# A value that names a parameter. A condition or a pipeline could yield any structure at all.
_PLACEHOLDER = re.compile(r"(?<=[:-] )\{(?=\{ *[-\w.\[\]/]+ *\}\})")


def compose_held(source: SourceText, *, literal: bool = False) -> list[YamlNode]:
    """Such a value is read as text of the same length, so every offset holds for `source`."""
    try:
        return compose(source, literal=literal)
    except InputError:
        if (masked := _PLACEHOLDER.sub("_", source.text)) == source.text:
            raise
    twin = SourceText(masked, source.origin, aligned=source.aligned)
    roots = compose(twin, literal=literal)
    source.quotes = twin.quotes
    return roots
