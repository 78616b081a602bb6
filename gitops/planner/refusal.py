"""What a command reports when it fails before it has a plan."""

from gitops.model.errors import PoolsyncError
from gitops.model.findings import unreadable
from gitops.model.plan import Plan


def refusal(error: PoolsyncError) -> Plan:
    return Plan.refused(unreadable(error))
