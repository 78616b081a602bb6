"""Tells what may be a pool, in a format that has no reader, from what is certainly none."""

import re
from collections.abc import Sequence
from typing import Final

from gitops.inventory.field import Field
from gitops.model.edits import KeyPath
from gitops.model.unknown import Unknown

POOL_WORDS: Final = re.compile(
    r"(?i)\b(?:\w+[_-]|node|startup|kubernetes|registerWith)?taints?[\"']?\s*[:={]"
    r"|(?:node|agent|machine|worker)[_-]?(?:pool|group)s?[\"']?\s*[:=]\s*(?:$|[\[{])"
    r"|(?:instance|machine)_?types?[\"']?\s*[:=]|vm_?size"
    r"|kind\W+(?:\w*(?:NodePool|NodeGroup|MachinePool)|Pool|Provisioner|ClusterConfig"
    r"|InstanceGroup|MachineDeployment|MachineSet|ComputeClass|Node)\b",
    re.MULTILINE,
)
"""Matches in the text of any file that may hold a pool."""

POOL_TYPE: Final = re.compile(
    r"(?i)^(?!google_(?:compute|cloud)|tfe_|azuredevops_|azurerm_container_registry|kafka)"
    r".*(?:node|agent|machine|worker)[_-]?(?:pool|group)s?$"
)
"""A kind or a type of resource. The exceptions are pools of something other than nodes."""
_POOL_KINDS: Final = ("ComputeClass", "MachineSet", "MachineDeployment", "InstanceGroup", "Shoot")
_NO_POOL_KINDS: Final = re.compile(
    r"CustomResourceDefinition|Composi\w+|\w*Policy|\w*Role|Secret|NodeClaim|Machine|ResourceSlice"
    r"|Deployment|DaemonSet|StatefulSet|Job|CronJob|Pod|\w*NodeClass|AWSNodeTemplate|\w*Rule"
)
_TAINT_KEY: Final = re.compile(r"(?i)(?:\w+[_-]|node|startup|kubernetes|register-?With-?)?taints?")
_TAINT_TEXT: Final = re.compile(
    r"(?i)register-?with-?taints|node-?taints?\b|/(?:startup)?taints\b|^[\s-]*(?:startup)?taints:"
    r'|"(?:startup)?taints"\s*:(?!\s*(?:\[\]|null))',
    re.M,
)
_POOL_KEY: Final = re.compile(
    r"(?i)\w*(?:node|agent|worker)_?(?:pool|group)s|(?:instance|machine)_?types?|vm_?size"
)


def sets_taints(field: Field, but: Sequence[KeyPath] = ()) -> Field | None:
    """The first place below `field`, and outside `but`, that sets or patches taints."""
    for found in field.descendants():
        if found and not any(found.path[: len(path)] == path for path in but):
            value = found.value.text if isinstance(found.value, Unknown) else found.value
            if isinstance(value, str) and _TAINT_TEXT.search(value):
                return found
            if _TAINT_KEY.fullmatch(str(found.path[-1])) and value not in ("true", "false"):
                return found
    return None


def may_be_pool(document: Field, kind: str) -> Field | None:
    """The field that suggests that a document is a pool, if any does. `kind` may be empty."""
    if _NO_POOL_KINDS.fullmatch(kind):
        return None
    if POOL_TYPE.search(kind) or kind in _POOL_KINDS:
        return document["kind"]
    sized = (f for f in document.descendants() if f and _POOL_KEY.fullmatch(str(f.path[-1])))
    return sets_taints(document) or (None if kind else next(sized, None))


def takes_pools(inputs: Field, code: str = "") -> bool:
    """Whether the inputs of a Terraform module look like pools. `code` is that of the call."""
    # An unknown condition or argument leaves nothing of the text that it decides on.
    if _TAINT_TEXT.search(code) and any(field.unknown for field in inputs.descendants()):
        return True
    groups = (value for key, value in inputs.items() if POOL_TYPE.search(key) and key.endswith("s"))
    filled = (g.unknown or (g and isinstance(g.value, dict | list)) for g in groups)
    return bool(sets_taints(inputs)) or any(filled)
