"""Read, derive, edit, prove: the one function that makes a Plan."""

from gitops.planner.options import Options
from gitops.planner.plan import make_plan

__all__ = ["Options", "make_plan"]
