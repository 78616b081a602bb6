"""Flux: its Kustomizations, HelmReleases and sources."""
