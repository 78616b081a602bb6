import codecs
import gc

import pytest
import yaml

from gitops.files import limits
from gitops.model.edits import INSIDE, Address
from gitops.model.errors import InputError, Place
from gitops.yamledit import compose
from gitops.yamledit.documents import Unwritten, parse, parse_text


def document(text, **options):
    return parse(text.encode(), "v.yaml", **options)[0]


def refusal(text, **options):
    with pytest.raises(InputError) as raised:
        parse(text if isinstance(text, bytes) else text.encode(), "v.yaml", **options)
    return raised.value


def test_empty_documents_count():
    documents = parse_text("a: 1\n---\n# nothing\n---\nb: 2\n...\n", "v.yaml")
    assert [(d.index, d.value) for d in documents] == [(0, {"a": 1}), (1, None), (2, {"b": 2})]
    assert documents[2].address(("b",)) == Address("v.yaml", 2, ("b",))


@pytest.mark.parametrize("text", ["", "# only a comment"])
def test_a_file_without_documents_has_an_empty_one(text):
    assert [d.value for d in parse_text(text, "v.yaml")] == [None]
    assert document(text).place(("a",)) == Place("v.yaml", 1)


@pytest.mark.parametrize(
    ("mark", "encoding"),
    [
        (b"", "utf-8"),
        (codecs.BOM_UTF8, "utf-8"),
        (codecs.BOM_UTF16_LE, "utf-16-le"),
        (codecs.BOM_UTF16_BE, "utf-16-be"),
    ],
)
def test_encodings(mark, encoding):
    [read] = parse(mark + "a: é😀\r\nb:\r\n- c  # poolsync\r\n".encode(encoding), "v.yaml")
    assert read.value == {"a": "é😀", "b": ["c"]}
    assert read.place(("b", 0)).line == 3
    assert read.marked(("b",)) == {0}


def test_json_with_tabs_and_surrogate_pairs():
    read = document('\t{\n\t"a": "x \\ud83d\\ude00 \\\\ud83d",\n\t"b": [1]\n}')
    assert read.value == {"a": "x 😀 \\ud83d", "b": [1]}
    assert read.place(("b",)).line == 3


def test_the_pure_python_parser_gives_the_same(monkeypatch):
    monkeypatch.setattr(compose, "_Parser", yaml.BaseLoader)
    read = document("a: &a [y, 'y']\nb:\n- *a  # poolsync\n")
    assert read.value == {"a": [True, "y"], "b": [[True, "y"]]}
    assert read.marked(("b",)) == {0}
    assert "hunter2" not in str(refusal("a: @hunter2"))


def test_tags_execute_nothing():
    read = document("a: !!python/object/apply:os.getcwd []\nb: !!python/name:os.getcwd ''")
    assert read.value == {"a": [], "b": ""}


def test_literal_keeps_what_was_typed():
    read = document("v: 1.10\nno: [true, no, ~, 'null', 08]\nempty:", literal=True)
    assert read.value == {"v": "1.10", "no": ["true", "no", None, "null", "08"], "empty": None}


def test_literal_refuses_a_duplicate_key_but_not_an_override():
    error = refusal("taints: []\nsize: 1\ntaints: []", literal=True)
    assert str(error) == 'v.yaml:3: key "taints" is already set on line 1. Keep one of the two.'
    assert document("a: &a {x: 1}\nb: {<<: *a, x: 2}", literal=True).get(("b", "x")) == "2"


NESTED = """\
base: &base
  name: "a\u2028b"
agent:
  <<: *base
  nothing:
  list:
    -
      key: a
values: |
  # comment

  inner: |
    - key: b
    - key: c  # poolsync
quoted: "a: 1\\nb: 2"
broken: |
  a: 1
  b: [
"""


@pytest.mark.parametrize(
    ("path", "value", "present", "line"),
    [
        (("agent", "name"), "a\u2028b", True, 2),
        (("agent", "nothing"), None, True, 5),
        (("agent", "nothing", "below"), None, False, 5),
        (("agent", "missing"), None, False, 3),
        (("agent", "list", 0), {"key": "a"}, True, 7),
        (("agent", "list", 1), None, False, 6),
        (("agent", "list", "key"), None, False, 6),
        (("agent", INSIDE), None, False, 3),
        (("values", INSIDE, "inner", INSIDE, 1, "key"), "c", True, 14),
        (("quoted", INSIDE, "b"), 2, True, 15),
    ],
)
def test_paths(path, value, present, line):
    read = document(NESTED)
    assert (read.get(path), read.has(path), read.place(path).line) == (value, present, line)


def test_a_string_that_is_not_yaml_is_an_error_but_still_has_a_place():
    read = document(NESTED)
    with pytest.raises(InputError, match=r"v\.yaml:18: the text in broken is not YAML"):
        read.get(("broken", INSIDE, "a"))
    assert read.place(("broken", INSIDE, "a")).line == 16


@pytest.mark.parametrize(
    ("entry", "marked"),
    [
        ("- key: a  # poolsync", True),
        ("- key: a # poolsync for the GPU pool", True),
        ("- key: a  # poolsync: gpu", True),
        ("- key: a  # mine # poolsync", True),
        ("- {key: 'a # b'}  # poolsync", True),
        ("-  # poolsync\n  key: a", True),
        ("-\n  key: a  # poolsync", True),
        ("- key: a  # poolsync-foo", False),
        ("- key: a  # poolsync.yaml says so", False),
        ("- key: a# poolsync", False),
        ("- key: 'a # poolsync '", False),
        ('- key: "a # poolsync\n    b"', False),
        ("- key: a\n  effect: b  # poolsync", False),
        ("# poolsync\n- key: a", False),
    ],
)
def test_marked(entry, marked):
    read = document(f"own: &list\n- key: first\n{entry}\nalias: *list\n")
    assert read.marked(("own",)) == read.marked(("alias",)) == ({1} if marked else set())


def test_marked_inside_a_string_and_where_there_is_no_list():
    read = document(NESTED)
    assert read.marked(("values", INSIDE, "inner", INSIDE)) == {1}
    assert read.marked(("agent",)) == read.marked(("missing",)) == frozenset()


@pytest.mark.parametrize(
    ("text", "line", "cause"),
    [
        ("a:\n\tb: hunter2", 2, "a tab cannot indent"),
        ("a: 1\nb: *hunter2", 2, "an unquoted `*`"),
        ("a: *.hunter2", 1, "an unquoted `*`"),
        ("a: 1\nb: {{ hunter2 }}", 2, "starts a template"),
        ("{{- if hunter2 }}\na: 1", 1, "starts a template"),
        ("a: 'hunter2\nb: 1\n", 1, "never closed"),
        ('a: "hunter2\\q"', 1, "escape"),
        ("a: [hunter2\nb: 1\n", 1, "lacks a comma or its `]`"),
        ("a: hunter2: b", 1, "a `: ` is not allowed"),
        ("a: 1\nhunter2\nb: 1", 2, "has no colon"),
        ("a:\n    b: 1\n  c: hunter2", 3, "indentation"),
        ("a: 1\n<<<<<<< hunter2\nb: 1", 2, "merge conflict"),
        ("<<<<<<< hunter2\nb: 1", 1, "merge conflict"),
        ("```yaml\na: hunter2\n```", 1, "Markdown fence"),
        ("a:\xa0hunter2\nb: 1", 1, "no-break space"),
        ("a: 1\nb: hunter2\x00", 2, "control character"),
        (b"a: 1\nb: hunter2\xff", 2, "not valid UTF-8"),
        ("[hunter2]: 1", 1, "a key cannot be"),
        ("<<: hunter2", 1, "merges only mappings"),
        ("a: &hunter2 [*hunter2]", 1, "inside its own anchor"),
        ("a: &hunter2 1\n---\nb: *hunter2", 3, "no anchor above"),
    ],
)
def test_errors_give_line_and_cause_but_no_content(text, line, cause):
    error = refusal(text)
    assert error.place == Place("v.yaml", line)
    assert cause in error.message
    assert "hunter2" not in str(error)
    assert error.__cause__ is None
    assert gc.isenabled()


@pytest.mark.parametrize("opening", ["[", "{a: ", "- ", '{\t"a":'])
def test_deep_nesting_is_refused(opening):
    assert "nest more than" in refusal(opening * 100_000).message


def test_nesting_through_aliases_is_refused():
    chain = "".join(f"a{n + 1}: &a{n + 1} [*a{n}]\n" for n in range(limits.MAX_DEPTH))
    assert "nest more than" in refusal("a0: &a0 []\n" + chain).message


def test_alias_expansion_is_refused():
    levels = "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 10}]\n" for n in range(30))
    assert "aliases expand" in refusal("a0: &a0 x\n" + levels).message


def test_a_huge_file_is_refused():
    assert "larger than 64 MiB" in refusal(b" " * (limits.MAX_FILE_BYTES + 1)).message


def test_plain_data_reads_like_a_document_and_blames_the_place_of_each_part():
    value = {"good": ["a: 1"], "bad": "[oops"}
    document = Unwritten(Place("f", 1), value, lambda path: Place("f", 10 * len(path)))

    assert document.get(("good", 0, INSIDE, "a")) == 1
    with pytest.raises(InputError) as raised:
        document.get(("bad", INSIDE))
    assert raised.value.place == Place("f", 10)
