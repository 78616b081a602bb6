"""Helm releases: layered values, renders, and probes that find which value reaches whom."""
