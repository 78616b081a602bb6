"""The rules for live workloads: what they are in git, how they differ, and what may be patched."""
