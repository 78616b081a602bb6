import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.yamledit.documents import parse_text
from gitops.yamledit.emit import dump

strings = st.text() | st.text("01789.:_-+exob \t\n#'\"=<~yn")
scalars = st.none() | st.booleans() | st.integers(-(2**53), 2**53) | st.floats(allow_nan=False)
values = st.recursive(
    scalars | strings, lambda inner: st.lists(inner) | st.dictionaries(strings, inner), max_leaves=8
)


def test_block_style_in_the_order_given():
    value = {"z": [{"key": "a.io/b", "seconds": 30}, ["x"]], "a": {"b": [], "text": "1\n2\n"}}
    assert dump(value).splitlines() == [
        "z:",
        "  - key: a.io/b",
        "    seconds: 30",
        "  - - x",
        "a:",
        "  b: []",
        "  text: |",
        "    1",
        "    2",
    ]


@pytest.mark.parametrize("text", ["true", "y", "1e3", "08", "", "1:30", "2024-01-01", "=", "*"])
def test_what_some_reader_would_misread_is_quoted(text):
    assert dump({"a": text}) == f'a: "{text}"\n'


@settings(derandomize=True, database=None, deadline=None, max_examples=200)
@given(values)
def test_both_readers_get_the_value_back(value):
    text = dump(value)
    assert yaml.safe_load(text) == value
    assert parse_text(text, "v.yaml")[0].value == value
