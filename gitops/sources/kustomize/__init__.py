"""Kustomizations: copied out of the tree, built by the real program, and traced back to git."""
