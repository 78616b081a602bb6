"""A Terraform module: the files of one folder, and the values that it was called with."""

import posixpath
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, Final

from gitops.files.tree import FileKind
from gitops.model.errors import InputError, Place, blaming
from gitops.model.unknown import SENSITIVE, Unknown
from gitops.terraform import data_sources
from gitops.terraform.blocks import block_values, overridden
from gitops.terraform.expressions import EvalContext
from gitops.terraform.files import ModuleFiles
from gitops.terraform.functions.globs import glob_pattern
from gitops.terraform.limits import STEPS_OF_A_CALL, Budget, admit_instances, size
from gitops.terraform.syntax import Block, Expression
from gitops.terraform.values import (
    REST,
    HclObject,
    HclSet,
    LazyObject,
    after_apply,
    joined,
    member,
    opaque,
    pairs,
    string,
    text_at,
    unset,
)
from gitops.terraform.variables import converted

_META_ARGUMENTS: Final = ("count", "for_each", "depends_on", "provider", "providers", "lifecycle")

ModuleInputs = Mapping[str, Callable[[], Any]]
"""How to get the value of each variable that a module is given."""


@dataclass(frozen=True, slots=True)
class Instance:
    """One of the objects that a block's `count` or `for_each` makes."""

    block: Block
    key: str | None
    context: EvalContext

    @property
    def values(self) -> HclObject:
        return block_values(self.block, self.context, _META_ARGUMENTS)


@dataclass(eq=False)
class Module:
    """A root module, or one instance of a called module. Its values are evaluated on demand."""

    files: ModuleFiles
    folder: str
    code: list[str]
    inputs: ModuleInputs
    callers: tuple["Module", ...] = ()
    calls: tuple[Instance, ...] = ()
    """The call that each of `callers` made on the way here from the root module."""

    def __post_init__(self) -> None:
        self.listed = [*map(self.files.target, self.code)]
        """The files whose resources count. In a root module, others may just give them values."""
        self.context = EvalContext(self)
        self.budget: Budget = self.callers[0].budget if self.callers else Budget()
        self.remote: Callable[[Module, Block], str | None] | None = None
        """In a root module: what mounts the remote module of a call, and gives its folder."""
        self._top = (*self.callers, self)[0].folder
        self._known: dict[str, tuple[Any, set[str]]] = {}
        """Each value, with the files that it was made from."""

    @cached_property
    def blocks(self) -> list[Block]:
        """With the override files applied."""
        blocks: list[Block] = []
        overrides: list[Block] = []
        for file in self.code:
            stem = posixpath.basename(file).partition(".")[0]
            into = overrides if f"_{stem}".endswith("_override") else blocks
            into += self.files.parsed(file).blocks
        for override in overrides:
            same = (b for b in blocks if (b.type, b.labels) == (override.type, override.labels))
            base = next(same, None) if override.labels else None
            if base is None:
                blocks.append(override)
            else:
                blocks[blocks.index(base)] = overridden(base, override)
        return blocks

    def declared(self, type: str, *labels: str) -> Block | None:
        return self._by_name.get((type, *labels))

    def has_read(self, variable: str) -> bool:
        """Whether anything that was evaluated so far asked for it."""
        return f"var.{variable}" in self._known

    def instances(self, block: Block) -> Iterator[Instance]:
        """Where it is not known how many there are, one stands for them."""
        if "for_each" in block.attributes:
            known, rest = pairs(self.context.evaluate(block.attributes["for_each"]))
            admit_instances(len(known), block.attributes["for_each"].place)
            for key, value in known:
                each = {"each": {"key": key, "value": value}}
                yield Instance(block, string(key), self.context.binding(each))
            if rest:
                key = replace(rest, text="${each.key}", failed=False)
                each = {"each": {"key": key, "value": opaque(rest)}}
                yield Instance(block, None, self.context.binding(each))
        elif "count" in block.attributes:
            count = self.context.evaluate(block.attributes["count"])
            if isinstance(count, dict | list) or not string(count).isdecimal():
                cause = count if isinstance(count, Unknown) else Unknown("count is not a number")
                index = replace(cause, text="${count.index}", failed=False)
                yield Instance(block, None, self.context.binding({"count": {"index": index}}))
                return
            admit_instances(many := int(count), block.attributes["count"].place)
            for at in range(many):
                context = self.context.binding({"count": {"index": at}})
                yield Instance(block, str(at) if many > 1 else None, context)
        else:
            yield Instance(block, None, self.context)

    def source(self, call: Block) -> str:
        written = call.attributes.get("source")
        source = self.context.evaluate(written) if written else ""
        return string(source) if isinstance(source, str | Unknown) else ""

    def folder_of(self, call: Block) -> str | None:
        """That of the module that is called, if its code is at hand."""
        remote = (*self.callers, self)[0].remote
        if remote is None or self.source(call).startswith("."):
            return self.local_folder(call)
        folder = self._once(f"source of {call.labels}", partial(remote, self, call))
        return folder if isinstance(folder, str) else None

    def local_folder(self, call: Block) -> str | None:
        """The folder of the module that is called, if its source is a path."""
        if not (source := self.source(call)).startswith("."):
            return None
        try:
            folder = self.files.resolve(self.folder, source)
        except InputError:
            return None
        return folder if self.files.code(folder) else None

    def called(self, instance: Instance, folder: str) -> "Module":
        attributes = instance.block.attributes
        if folder in (module.folder for module in (*self.callers, self)):
            raise InputError(
                f"the module in {folder} calls itself, which Terraform refuses. Correct this.",
                attributes["source"].place,
            )
        self.budget.spend(STEPS_OF_A_CALL)
        inputs = {name: partial(instance.context.evaluate, attributes[name]) for name in attributes}
        callers, calls = (*self.callers, self), (*self.calls, instance)
        return Module(self.files, folder, self.files.code(folder), inputs, callers, calls)

    def root(self, name: str) -> Any:
        here = posixpath.relpath(f"/{self.folder}", f"/{self._top}")
        here = f"/{self.folder}" if self.files.package_of(self.folder) else here
        members: dict[str, Callable[[str], Any]] = {
            "var": self._variable,
            "local": self._local,
            "module": partial(self._reference, "module"),
            "data": lambda type: LazyObject(f"data.{type}", partial(self._reference, "data", type)),
            "terraform": self._setting,
            "path": {"module": here, "root": ".", "cwd": "."}.get,
        }
        find = members.get(name, partial(self._reference, "resource", name))
        once = partial(self._once, settable=name == "var")
        return LazyObject(name, lambda key: once(f"{name}.{key}", partial(find, key)))

    def file(self, path: str) -> Any:
        try:
            name = self.files.resolve(self._top, path)
            text = text_at(self.files.text(name), Place(name, 1))
        except InputError:
            return Unknown(f"the file {path} is not in the repository", f"${{{path}}}")
        self.files.data_files.add(name)
        return text

    def fileset(self, folder: str, pattern: str) -> Any:
        try:
            found = self.files.below(self.files.resolve(self._top, folder))
        except InputError:
            return Unknown(f"the folder {folder} is not in the repository")
        if (glob := glob_pattern(pattern)) is None:
            return Unknown(f"poolsync does not evaluate fileset() of {pattern}")
        return HclSet(sorted(filter(glob.fullmatch, found)))

    def exists(self, path: str) -> Any:
        try:
            kind = self.files.kind(self.files.resolve(self._top, path))
        except InputError:
            return Unknown(f"the file {path} is not in the repository")
        if kind is FileKind.FOLDER or path.startswith("~"):
            return Unknown(f"{path} is no file in the repository")
        return kind is not None

    def sensitive(self, value: Any, name: str) -> Any:
        """A switch or an empty value is no secret, and often says whether there is one."""
        if not self.files.conceals or isinstance(value, bool) or value in (None, "", [], {}):
            return value
        why = f"{name} is sensitive, so poolsync does not use it"
        return Unknown(why, f"${{{SENSITIVE}{name}}}")

    @cached_property
    def _by_name(self) -> dict[tuple[str, ...], Block]:
        return {(block.type, *block.labels): block for block in self.blocks}

    @cached_property
    def _locals(self) -> dict[str, Expression]:
        return {k: v for b in self.blocks if b.type == "locals" for k, v in b.attributes.items()}

    def _once(self, name: str, find: Callable[[], Any], *, settable: bool = False) -> Any:
        if name not in self._known:
            self._known[name] = Unknown(f"{name} depends on itself", settable=settable), set()
            try:
                with self.files.tree.recording() as read:
                    self._known[name] = find(), read
            except InputError:
                del self._known[name]
                raise
        value, read = self._known[name]
        self.files.tree.record(read)
        return value

    def _setting(self, name: str) -> Any:
        if name not in ("workspace", "env"):
            return after_apply(f"terraform.{name}")
        why = "terraform.workspace has no value, as poolsync.yaml sets no workspace"
        return self.files.workspace or Unknown(why, "${terraform.workspace}")

    def _variable(self, name: str) -> Any:
        attributes = block.attributes if (block := self.declared("variable", name)) else {}
        nullable = attributes.get("nullable")
        value = self.inputs[name]() if name in self.inputs else None
        refuses_null = nullable and not self.context.evaluate(nullable)
        if name not in self.inputs or (value is None and refuses_null):
            if "default" not in attributes:
                return unset(name, "has no value")
            value = self.context.evaluate(attributes["default"])
        if "type" in attributes:
            value = converted(value, attributes["type"], self.context)
        return self._as_declared(block, value, f"var.{name}") if block else value

    def _as_declared(self, block: Block, value: Any, name: str) -> Any:
        """The value of a variable or an output, which may be declared a secret."""
        flags = (block.attributes.get(key) for key in ("sensitive", "ephemeral"))
        secret = any(self.context.evaluate(flag) is not False for flag in flags if flag)
        return self.sensitive(value, name) if secret else value

    def _local(self, name: str) -> Any:
        if name not in self._locals:
            return Unknown(f"local.{name} is not defined in this folder", f"${{local.{name}}}")
        value = self.context.evaluate(self._locals[name])
        with blaming(self._locals[name].place):
            self.budget.spend(size(value) // 10)
        return value

    def _reference(self, *address: str) -> LazyObject:
        """A resource, a data source or a module call, as an expression refers to it."""
        block = self.declared(*address)
        name = ".".join(address).removeprefix("resource.")
        if block is None:
            return LazyObject(name, lambda key: after_apply(f"{name}.{key}"))
        if not block.attributes.keys() & {"count", "for_each"}:
            return self._members(name, Instance(block, None, self.context))

        def by_key() -> dict[str, Instance]:
            return {"0" if i.key is None else i.key: i for i in [*self.instances(block)][::-1]}

        def pick(key: str) -> Any:
            if isinstance(instances := self._once(f"{name}[*]", by_key), Unknown):
                return instances
            if not instances:
                return Unknown(f"there is no {name}", failed=True)
            return (
                self._members(name, instances[key], key) if key in instances else after_apply(name)
            )

        return LazyObject(name, pick)

    def _members(self, name: str, instance: Instance, index: str = "") -> LazyObject:
        block, own = instance.block, f"{name}[{index}]"

        def find(key: str) -> Any:
            if block.type == "module" and (folder := self.folder_of(block)):
                called = self._once(own, partial(self.called, instance, folder))
                if (output := called.declared("output", key)) and "value" in output.attributes:
                    value = called.context.evaluate(output.attributes["value"])
                    return called._as_declared(output, value, f"{name}.{key}")
            elif block.type == "resource" and key in block.attributes:
                return instance.context.evaluate(block.attributes[key])
            elif block.type == "resource" and (
                nested := [b for b in block.blocks if b.type == key]
            ):
                rest = {REST: after_apply(f"{name}.{key}")}
                if not any(b.type == "dynamic" and key in b.labels for b in block.blocks):
                    return [HclObject(block_values(one, instance.context) | rest) for one in nested]
            elif block.type == "data" and (block.labels[0], key) in data_sources.COMPUTED:
                given, context = instance.values, instance.context
                return data_sources.attribute(block.labels[0], key, given, context, block.place)
            elif key == "rendered" and block.labels[0].endswith("cloudinit_config"):
                parts = instance.values.get("part", [])
                return joined(line for part in parts for line in (member(part, "content"), "\n"))
            return after_apply(f"{name}.{key}")

        return LazyObject(name, lambda key: self._once(f"{own}.{key}", partial(find, key)))
