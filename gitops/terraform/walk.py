"""Walks from a root module through the local modules that it calls, evaluating their resources."""

from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

from gitops.model.errors import InputError, Place
from gitops.terraform.modules import Module
from gitops.terraform.syntax import Block
from gitops.terraform.values import HclObject


@dataclass(frozen=True, slots=True)
class EvaluatedInstance:
    """One instance of a resource, or of a call of a module that the repository does not hold."""

    block: Block
    key: str | None
    values: HclObject
    module: Module
    """The one that it stands in."""


def resource_instances(
    module: Module, wanted: Callable[[Module, Block], bool], shared: Collection[str] = ()
) -> Iterator[list[EvaluatedInstance] | InputError]:
    """A list for each call that cannot be followed, and one for each module's resources.

    Only what is `wanted` is evaluated, and a block that cannot be hides no other. Resources of the
    `shared` types count in files that are not listed too, as the listed ones may refer to them.
    """
    resources = []
    for block in module.blocks:
        type = block.labels[0] if block.labels else None
        if type is None or (block.place.file not in module.listed and type not in shared):
            continue
        try:
            if block.type == "module" and (folder := module.local_folder(block)):
                for call in module.instances(block):
                    yield from resource_instances(module.called(call, folder), wanted, shared)
            elif block.type == "module" and wanted(module, block):
                yield _evaluated(module, block)
            elif block.type == "resource" and len(block.labels) > 1 and wanted(module, block):
                resources += _evaluated(module, block)
        except (InputError, RecursionError) as error:
            yield blamed(error, block.place)
    yield resources


def blamed(error: InputError | RecursionError, place: Place) -> InputError:
    message = "this is nested too deeply. List the output of `terraform show -json` instead."
    return error.at(place) if isinstance(error, InputError) else InputError(message, place)


def _evaluated(module: Module, block: Block) -> list[EvaluatedInstance]:
    return [EvaluatedInstance(block, i.key, i.values, module) for i in module.instances(block)]
