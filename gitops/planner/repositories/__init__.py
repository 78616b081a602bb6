"""The other repositories that a plan reads: those that hold pools, and those of `--mirror`."""
