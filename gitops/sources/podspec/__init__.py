"""Reads workloads out of Kubernetes objects, whichever tool made those."""
