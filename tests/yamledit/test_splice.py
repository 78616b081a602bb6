"""The exact text that each kind of edit leaves."""

import codecs
import cProfile

import pytest

from gitops.files.limits import MAX_DEPTH
from gitops.model.edits import INSIDE, Add, Address, Keep, ListEdit, ValueEdit
from gitops.model.errors import EditError
from gitops.yamledit.documents import parse
from gitops.yamledit.splice import splice

GPU = Add({"key": "gpu"}, marked=True)
NEW = "- key: gpu  # poolsync"
LONG = "node.cloudprovider.kubernetes.io/uninitialized"
WIDE = f"  {{key: {LONG}}},\n"


def address(path, document=0):
    """`a.0.>` is the YAML inside the string that is item 0 of `a`."""
    steps = (INSIDE if s == ">" else int(s) if s.isdigit() else s for s in path.split(".") if s)
    return Address("v.yaml", document, tuple(steps))


def becomes(path, *items, document=0):
    kept = (Keep(item) if isinstance(item, int) else item for item in items)
    return ListEdit(address(path, document), tuple(kept))


def is_set(path, value):
    return ValueEdit(address(path), value)


def spliced(text, *edits, file="v.yaml"):
    return splice(text.encode(), file, edits).decode()


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("", f"a:\n  t:\n    {NEW}\n"),
        ("# note", f"# note\na:\n  t:\n    {NEW}\n"),
        ("---\n# note\n...\n", f"---\n# note\na:\n  t:\n    {NEW}\n...\n"),
        ("{}\n", f"a:\n  t:\n    {NEW}\n"),
        ("--- {} # note\n", f"---  # note\na:\n  t:\n    {NEW}\n"),
        ("a:", f"a:\n  t:\n    {NEW}\n"),
        ("a: {}  # note\nb: 1\n", f"a:  # note\n  t:\n    {NEW}\nb: 1\n"),
        ('a: ""\n', f"a:\n  t:\n    {NEW}\n"),
        ("a:\n  t: [] # note\n  # - key: x\n", f"a:\n  t: # note\n    {NEW}\n  # - key: x\n"),
        ("a:\n  t: &t null\n", f"a:\n  t: &t\n    {NEW}\n"),
        ("a:\n    x: 1\n\n# b\nb: 1\n", f"a:\n    x: 1\n    t:\n        {NEW}\n\n# b\nb: 1\n"),
        ("a:\n  x: {}\n    # y: 1\n", f"a:\n  x: {{}}\n    # y: 1\n  t:\n    {NEW}\n"),
        ("a:\n  x:\n  - 1\n", f"a:\n  x:\n  - 1\n  t:\n  {NEW}\n"),
        ("a:\n  x: |\n    1\n\nb: 1", f"a:\n  x: |\n    1\n  t:\n    {NEW}\n\nb: 1"),
        ("a:\n  x: |\n    1", f"a:\n  t:\n    {NEW}\n  x: |\n    1"),
        ("a: {x: 1}\n", "a: {x: 1, t: [\n  {key: gpu},  # poolsync\n]}\n"),
        ("a: {t}\n", "a: {t: [\n  {key: gpu},  # poolsync\n]}\n"),
        ("a:\n  t: [ # in\n  ]\n", "a:\n  t: [ # in\n    {key: gpu},  # poolsync\n  ]\n"),
        ("a: {t: 1}\na:\n", f"a: {{t: 1}}\na:\n  t:\n    {NEW}\n"),
    ],
)
def test_a_missing_or_empty_list(old, new):
    assert spliced(old, becomes("a.t", GPU)) == new


LIST = "t:\n# one\n- key: a  # why\n\n# two\n- key: b\n  # effect: x\n# after\n"


@pytest.mark.parametrize(
    ("items", "new"),
    [
        ((0, 1), LIST),
        ((GPU, 0, 1), LIST.replace("# one", f"{NEW}\n# one")),
        ((0, GPU, 1), LIST.replace("# two", f"{NEW}\n# two")),
        ((0, 1, GPU), LIST.replace("# after", f"{NEW}\n# after")),
        ((1,), LIST.replace("- key: a  # why\n", "")),
        ((Add({"key": "c"}), 1), LIST.replace("a  # why", "c")),
        ((), "t: []\n# one\n\n# two\n  # effect: x\n# after\n"),
    ],
)
def test_comments_in_a_block_list_stay_with_their_entries(items, new):
    assert spliced(LIST, becomes("t", *items)) == new


@pytest.mark.parametrize(
    ("old", "added"),
    [
        ("t:\n    -   key: a\n", '    -   key: gpu  # poolsync\n        value: "y"\n'),
        ("t:\n- {key: a}\n", '- {key: gpu, value: "y"}  # poolsync\n'),
        ("t:\n - { key: a }", '\n - { key: gpu, value: "y" }  # poolsync\n'),
    ],
)
def test_a_new_entry_follows_its_neighbour(old, added):
    entry = Add({"key": "gpu", "value": "y"}, marked=True)
    assert spliced(old, becomes("t", 0, entry)) == old + added


@pytest.mark.parametrize(
    ("old", "path", "new"),
    [
        ("[\ny: [0]]", "0.true", '[\n{"true": [0, {key: c}]}]'),
        (
            "t: &t [y, 'y']\nu:\n- *t\n",
            "t",
            't: &t [y, {key: c}]\nu:\n- - true\n  - "y"\n',
        ),
    ],
)
def test_what_must_be_written_again_keeps_the_meaning_that_helm_gave_it(old, path, new):
    assert spliced(old, becomes(path, 0, Add({"key": "c"}))) == new


def test_a_block_scalar_that_ends_the_file_keeps_its_value():
    assert spliced("t:\n- a: |\n    x", becomes("t", 0, GPU)) == f"t:\n- a: |-\n    x\n{NEW}\n"


@pytest.mark.parametrize(
    ("old", "items", "new"),
    [
        ("[a,'b'] # c", (0, 1, GPU), "[\n  a,\n  'b',\n  {key: gpu},  # poolsync\n] # c"),
        ("[ a, b ]", (1, Add({"key": "c"})), "[ b, {key: c} ]"),
        ("[\n a, # c\n b\n]", (0, 1, GPU), "[\n a, # c\n b,\n {key: gpu}  # poolsync\n]"),
        ("[\n  a,\n  # c\n  b,  # poolsync\n]", (0,), "[\n  a,\n  # c\n]"),
        ("[\n  a,  # poolsync\n]", (), "[]"),
        ("[a, b]", (0, *[Add({"key": LONG})] * 2), f"[\n  a,\n{WIDE}{WIDE}]"),
    ],
)
def test_flow_lists(old, items, new):
    assert spliced(f"t: {old}\n", becomes("t", *items)) == f"t: {new}\n"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ('{"a": 1}', '{"a": 1, "t": [{"key": "gpu"}]}'),
        ('{\n\t"t": null\n}\n', '{\n\t"t": [\n\t\t{\n\t\t\t"key": "gpu"\n\t\t}\n\t]\n}\n'),
        ("{}\n", '{\n  "t": [\n    {\n      "key": "gpu"\n    }\n  ]\n}\n'),
    ],
)
def test_json_stays_json(old, new):
    assert spliced(old, becomes("t", GPU), file="v.json") == new


SHARED = 'a: &t\n- key: "${X}"  # poolsync\nb: *t  # mine\n'
BASE = "base: &base\n  x: 1\n"


@pytest.mark.parametrize(
    ("old", "edits", "new"),
    [
        (SHARED, [("a", 0, GPU), ("b", 0, GPU)], SHARED.replace("b:", f"{NEW}\nb:")),
        (
            SHARED,
            [("b", 0, GPU)],
            f'a: &t\n- key: "${{X}}"  # poolsync\nb:  # mine\n- key: "${{X}}"\n{NEW}\n',
        ),
        (SHARED, [("a",)], 'a: &t []\nb:  # mine\n- key: "${X}"\n'),
        ("a:\n- &e {key: x}\nb:\n- *e  # c\n", [("a",)], "a: []\nb:\n- key: x  # c\n"),
        (BASE + "a: *base\n", [("a.t", GPU)], f"{BASE}a:\n  <<: *base\n  t:\n    {NEW}\n"),
        (BASE + "a:\n  <<: *base\n", [("a.t", GPU)], f"{BASE}a:\n  <<: *base\n  t:\n    {NEW}\n"),
        (
            BASE + "a:\n  <<: *base  # c\n  z: 2\n",
            [("base.t", GPU)],
            f"{BASE}  t:\n    {NEW}\na:\n  x: 1  # c\n  z: 2\n",
        ),
        (
            BASE + "  t: []\na:\n  <<: *base\n",
            [("base.t", GPU)],
            f"{BASE}  t:\n    {NEW}\na:\n  <<: *base\n  t: []\n",
        ),
        (
            BASE + "a:\n  <<: *base\n",
            [("base.t", GPU), ("a.t", GPU)],
            f"{BASE}  t:\n    {NEW}\na:\n  <<: *base\n",
        ),
    ],
)
def test_anchors(old, edits, new):
    assert spliced(old, *(becomes(*edit) for edit in edits)) == new


@pytest.mark.parametrize(
    ("old", "edit", "new"),
    [
        (
            "s: |-\n    - ${A} # c\n\nb: 1",
            ("s.>", 0, GPU),
            f"s: |-\n    - ${{A}} # c\n    {NEW}\n\nb: 1",
        ),
        ("s: |\n  - a\n", ("s.>",), "s: |\n  []\n"),
        ("s: |\n  # c\n", ("s.>", GPU), f"s: |\n  # c\n  {NEW}\n"),
        ("s: |\n  s: ~\n", ("s.>.s.>", GPU), f"s: |\n  s: |\n    {NEW}\n"),
        ("a: 1\n", ("s.>", GPU), f"a: 1\ns: |\n  {NEW}\n"),
        ('s: "" # c\n  # - key: x\n', ("s.>", GPU), f"s: | # c\n    {NEW}\n  # - key: x\n"),
        ('s: "- a\\n- b"\n', ("s.>", 1, GPU), f"s: |\n  - b\n  {NEW}\n"),
        ("s: >- # c\n  a:\n  1\n", ("s.>.t", GPU), f"s: | # c\n  a: 1\n  t:\n    {NEW}\n"),
        ("a: {s: '- b'}", ("a.s.>", 0, GPU), f'a: {{s: "- b\\n{NEW}\\n"}}'),
        ('{"s": ""}', ("s.>", GPU), f'{{"s": "{NEW}\\n"}}'),
        ("a: &s |\n  - b\nc: *s\n", ("a.>", GPU), f"a: &s |\n  {NEW}\nc: |\n  - b\n"),
    ],
)
def test_yaml_in_a_string(old, edit, new):
    assert spliced(old, becomes(*edit)) == new


@pytest.mark.parametrize(
    ("old", "edits", "new"),
    [
        ("a: 'x'  # c\n", [is_set("a", "x,z")], 'a: "x,z"  # c\n'),
        ("a: yes\n", [is_set("a", True)], "a: yes\n"),
        ("a: 1\n", [is_set("a", True)], "a: true\n"),
        ("a: # c\n  b: 1\nd: 1\n", [is_set("a", None)], "a: null # c\nd: 1\n"),
        ("a:\n- b: 1\n  c: 1\n- d\n", [is_set("a.0", {"e": 1})], "a:\n- e: 1\n- d\n"),
        ("", [is_set("a", 1), is_set("b.c", 2), is_set("b.d", 3)], "a: 1\nb:\n  c: 2\n  d: 3\n"),
        (
            "a: []\n",
            [becomes("a.0.t", 1, GPU), is_set("a", [{"t": ["p", "q"]}])],
            f"a:\n  - t:\n      - q\n      {NEW}\n",
        ),
    ],
)
def test_values(old, edits, new):
    assert spliced(old, *edits) == new


def test_several_documents():
    edits = [becomes("t", GPU, document=index) for index in (1, 2)]
    assert spliced("a: 1\n---\n---\nt:\n", *edits) == f"a: 1\n---\nt:\n  {NEW}\n---\nt:\n  {NEW}\n"


@pytest.mark.parametrize(
    ("mark", "encoding"), [(codecs.BOM_UTF8, "utf-8"), (codecs.BOM_UTF16_BE, "utf-16-be")]
)
def test_encoding_and_line_ends_stay(mark, encoding):
    old = 'a: "é😀\u2028\x85"\r\ns: |\r\n  - b\r\n'
    new = splice(mark + old.encode(encoding), "v.yaml", [becomes("s.>", 0, GPU)])
    assert new == mark + f"{old}  {NEW}\r\n".encode(encoding)


@pytest.mark.parametrize(
    ("old", "edits", "message"),
    [
        ("a: 1\nt: text", [becomes("t", GPU)], "v.yaml:2: cannot edit t: it is not a list."),
        ("a: [1]", [becomes("a.t", GPU)], "cannot edit a: it is not a mapping"),
        ("a: [1]", [becomes("a.>", GPU)], "cannot edit a: it is not a string"),
        ("a: []", [becomes("a.0.t", GPU)], "no such item"),
        ("t: [a, b]", [becomes("t", 1, 0)], "missing or out of order"),
        ("t: [a]", [becomes("t", 1)], "missing or out of order"),
        ("t: []", [becomes("t", GPU), becomes("t")], "two edits"),
        ("t: []", [becomes("t", GPU, document=1)], "no document 2"),
        ("t: [", [becomes("t", GPU)], "never closed"),
        ("s: 'a: {{ b | c }}'", [becomes("s.>.t", GPU)], "its text is not YAML"),
        ("t: []\n<<: {t: []}", [becomes("t", GPU)], "Move the `<<` to the top"),
        ("? t\nb: 1\n", [becomes("t", GPU)], "other values would change"),
    ],
)
def test_refusals(old, edits, message):
    with pytest.raises(EditError) as raised:
        spliced(old, *edits)
    assert message in str(raised.value)


def test_the_deepest_document_that_can_be_read_can_be_edited():
    depth = MAX_DEPTH - 3
    old = f"a: &a {'{k: ' * depth}null{'}' * depth}\nb: *a\n"
    path = ("a", *["k"] * depth)
    new = splice(old.encode(), "v.yaml", [ListEdit(Address("v.yaml", 0, path), (GPU,))])
    assert parse(new, "v.yaml")[0].get(path) == [GPU.value]


def test_the_calls_grow_with_the_number_of_edits_and_not_its_square():
    def calls(count):
        old = "".join(f"a{n}:\n  t: []\n" for n in range(count))
        edits = [becomes(f"a{n}.t", GPU) for n in range(count)]
        with cProfile.Profile() as profile:
            assert spliced(old, *edits).count(NEW) == count
        return sum(entry.callcount for entry in profile.getstats())

    assert calls(1000) < 11 * calls(100)
