"""Flux Operator: its ResourceSets, and the sync of its FluxInstance."""
