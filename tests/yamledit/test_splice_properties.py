"""Splices over generated layouts, judged by plain PyYAML."""

import copy
import json

import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from gitops.model.edits import INSIDE, Add, Address, Keep, ListEdit, ValueEdit
from gitops.yamledit.documents import parse
from gitops.yamledit.splice import splice

seeded = settings(derandomize=True, database=None, deadline=None, max_examples=200)
randoms = st.randoms(use_true_random=False)

WORDS = ["gpu", "a.io/b", "true", "1e3", "", "${VAR}", "é😀", "a: b", "x # poolsync", "a\u2028b"]
NEIGHBOURS = [
    ["name: é😀"],
    ["# a comment, with [brackets]"],
    [""],
    ['quoted: "a\u2028  b\x85  c"'],
    ["script: |", "  echo # text", "", "  exit"],
    ["kept: |+", "  text", ""],
    ["folded: >-", "  one", "  two"],
    ["ports: [1,", "  2]"],
    ["args:", "- one", "- two  # why"],
    ["empty:"],
    ["limits: {}", "  # cpu: 1"],
]
HEADERS = ["", "\ufeff", "---\n", "# header\n\n", "%YAML 1.1\n---\n"]


def load(text):
    return yaml.load(text, yaml.CSafeLoader)


def indented(lines, width):
    return [line and " " * width + line for line in lines]


def new_entry(random):
    return {"key": random.choice(WORDS), "tolerationSeconds": random.randrange(3)}


def new_items(random, length):
    items = [Keep(index) for index in range(length) if random.randrange(4)]
    for _ in range(random.randrange(3)):
        added = Add(new_entry(random), marked=random.choice([True, False]))
        items.insert(random.randint(0, len(items)), added)
    return tuple(items)


def entries_after(items, old):
    return [old[item.index] if isinstance(item, Keep) else item.value for item in items]


def neighbours(random):
    return [line for _ in range(random.randrange(3)) for line in random.choice(NEIGHBOURS)]


def block_list(random, length):
    lines = []
    for n in range(length):
        lines += random.choice([[], [""], [f"# person {n}"]])
        lines += random.choice(
            [
                [f"- key: old{n}"],
                [f"- key: 'old{n}'  # why", "  # inside", "  effect: NoSchedule"],
                [f"-   key: old{n}", "    value:"],
                ["-", f"  key: old{n}"],
                [f"- {{ key: old{n} }}"],
                [f"- {{key: old{n},", "   effect: NoExecute}"],
                [f"- key: old{n}", "  value: |", "    text"],
                [f"- &entry{n}", f"  key: old{n}"],
            ]
        )
    head = random.choice(["list:", "list:  # person", "list: &list", "list: !!seq", '"list" :'])
    return [head, *indented(lines, random.choice([0, 2, 4]))]


def flow_list(random, length):
    entries = [f"{{key: old{n}}}" for n in range(length)]
    closing = random.choice(["", ","])
    if random.randrange(2):
        return [f"list: [{', '.join(entries)}{closing}]  # person"]
    text = "list: [" + random.choice(["", " ", "\n  ", "  # person\n  "])
    for n, entry in enumerate(entries[:-1]):
        text += entry + random.choice([", ", ",\n  ", f",\n  # person {n}\n  ", "\n  , "])
    text += entries[-1] + closing + random.choice(["]", "\n ]", "\n  # person end\n ]"])
    return text.split("\n")


def any_list(random):
    length = random.randrange(4)
    if length:
        return length, random.choice([block_list, flow_list])(random, length)
    blank = random.choice(["", " []", " {}", " ~", ' ""', " &list []", " !!null", "\n  []"])
    return 0, random.choice([[], f"list:{blank}".split("\n"), f"list:{blank} # person".split("\n")])


def nested(random, lines):
    """The lines before the list, its own, those after it, and the path to it."""
    before, after, path = [], [], ("list",)
    for _ in range(random.randrange(4)):
        before, after = ["first: 1", *neighbours(random), *before], after + neighbours(random)
        head, steps, width = random.choice(
            [
                (["map:"], ("map",), 2),
                (["map: &map  # note"], ("map",), 4),
                (["items:", "- name: a"], ("items", 0), 2),
                (["text: |"], ("text", INSIDE), 2),
                (["text: |2-  # note"], ("text", INSIDE), 2),
            ]
        )
        head = [line.replace("&map", f"&map{len(path)}") for line in head]
        before, lines = head + indented(before, width), indented(lines, width)
        after, path = indented(after, width), steps + path
        if INSIDE in steps:
            # In a block, these characters break the line and need its indentation after them.
            before, after = ([x for x in part if "\x85" not in x] for part in (before, after))
    return neighbours(random) + before, lines, after + neighbours(random), path


def opened(value, path):
    """`value`, with the strings that `path` enters replaced by what they hold."""
    if not path:
        return value
    if path[0] is INSIDE:
        return {INSIDE: opened(load(value), path[1:])}
    value = copy.copy(value) or {}
    if path[1:]:
        value[path[0]] = opened(value[path[0]], path[1:])
    return value


def parent_of(value, path):
    for step in path[:-1]:
        value = value[step]
    return value


def is_subsequence(lines, of):
    remaining = iter(of)
    return all(line in remaining for line in lines)


@seeded
@given(randoms)
def test_a_splice_changes_its_list_and_no_byte_outside_it(random):
    length, own = any_list(random)
    before, own, after, path = nested(random, own)
    header, newline = random.choice(HEADERS), random.choice(["\n", "\r\n"])
    before, own, after = ("".join(x + newline for x in part) for part in (before, own, after))
    before = header.replace("\n", newline) + before
    old = before + own + after
    items = new_items(random, length)

    new = splice(old.encode(), "v.yaml", [ListEdit(Address("v.yaml", 0, path), items)]).decode()

    wanted = opened(load(old), path)
    parent = parent_of(wanted, path)
    parent["list"] = entries_after(items, parent.get("list"))
    assert opened(load(new), path) == wanted
    if own:
        assert new.startswith(before)
        assert new.endswith(after)
    else:
        assert is_subsequence(old.splitlines(), of=new.splitlines())
    assert new.count("# person") == old.count("# person")
    assert newline not in old or new.count("\n") == new.count(newline)
    marked = {index for index, item in enumerate(items) if getattr(item, "marked", False)}
    assert parse(new.encode(), "v.yaml")[0].marked(path) == marked


@seeded
@given(randoms)
def test_adding_to_a_block_list_rewrites_no_line(random):
    before, own, after, path = nested(random, block_list(random, 3))
    old = "\n".join([*before, *own, *after, "last: 1"]).replace("|2-", "|2")
    items = [Keep(0), Keep(1), Keep(2)]
    items.insert(random.randint(0, 3), Add(new_entry(random), marked=True))

    new = splice(old.encode(), "v.yaml", [ListEdit(Address("v.yaml", 0, path), tuple(items))])

    assert is_subsequence(old.split("\n"), of=new.decode().split("\n"))


class Tangle:
    """A document whose mappings, lists and entries are anchored, aliased and merged at random."""

    def __init__(self, random):
        self.random = random
        self.anchors = {"mapping": [], "list": [], "entry": []}
        self.count = 0
        self.text = "".join(f"top{n}: {self.value('mapping', 1, False)}\n" for n in range(4))

    def value(self, kind, depth, flow):
        if self.anchors[kind] and not self.random.randrange(3):
            return f"*{self.random.choice(self.anchors[kind])}"
        flow = flow or not self.random.randrange(5)
        parts = getattr(self, kind)(depth, flow)
        if flow or not parts:
            text = ("[{}]" if kind == "list" else "{{{}}}").format(", ".join(parts))
        else:
            dash = "- " if kind == "list" else ""
            text = "".join(f"\n{'  ' * depth}{dash}{part}" for part in parts)
        if self.random.randrange(2):
            return text
        self.count += 1
        self.anchors[kind].append(f"a{self.count}")
        return f"&a{self.count} {text}"

    def mapping(self, depth, flow):
        parts = []
        if (known := self.anchors["mapping"]) and self.random.randrange(2):
            merge = self.random.choice(["<<: *NAME", "<<: [*NAME, {list: [], inline: 1}]"])
            parts.append(merge.replace("NAME", self.random.choice(known)))
        if self.random.randrange(2):
            parts.append(f"name: n{self.count}")
        if self.random.randrange(2):
            parts.append(f"list: {self.value('list', depth + 1, flow)}")
        if depth < 3 and self.random.randrange(2):
            parts.append(f"pod: {self.value('mapping', depth + 1, flow)}")
        return parts

    def list(self, depth, flow):
        return [self.value("entry", depth + 1, flow) for _ in range(self.random.randrange(3))]

    def entry(self, depth, flow):
        return [f"key: k{self.count}"]


@seeded
@given(randoms)
def test_an_edit_reaches_no_other_user_of_an_anchor(random):
    old = Tangle(random).text
    wanted = json.loads(json.dumps(load(old)))
    paths = [(f"top{n}", *["pod"] * depth, "list") for n in range(4) for depth in range(3)]
    edits = []
    for path in random.sample(paths, random.randint(1, 4)):
        parent = wanted
        for step in path[:-1]:
            parent = parent.setdefault(step, {})
        if random.randrange(4):
            items = new_items(random, len(parent.get("list", [])))
            parent["list"] = entries_after(items, parent.get("list"))
            edits.append(ListEdit(Address("v.yaml", 0, path), items))
        else:
            parent["list"] = random.choice([None, "one\ntwo\n", [new_entry(random)], {"a": []}])
            edits.append(ValueEdit(Address("v.yaml", 0, path), parent["list"]))

    assert load(splice(old.encode(), "v.yaml", edits)) == wanted


@seeded
@given(randoms)
def test_json_stays_as_its_formatter_would_write_it(random):
    indent = random.choice([None, 2, 4, "\t"])
    old = [{"key": f"old{n}"} for n in range(random.randrange(4))]
    pod = {"list": old} if old else random.choice([{}, {"name": "é😀"}, {"list": []}])
    value = {"pod": pod, "last": [1]}
    items = new_items(random, len(old))

    def written():
        return json.dumps(value, indent=indent, ensure_ascii=False).replace("\u2028", "\\u2028")

    edit = ListEdit(Address("v.json", 0, ("pod", "list")), items)
    new = splice(written().encode(), "v.json", [edit])

    pod["list"] = entries_after(items, old)
    assert new.decode() == written()
