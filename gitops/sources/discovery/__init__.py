"""Finds a cluster's sources: the files to start from, and all that those deploy."""
