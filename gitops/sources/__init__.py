"""Turns a tree of files into workloads and the slots that set their tolerations."""
