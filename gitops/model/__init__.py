"""Frozen values and Kubernetes' matching rules. No I/O."""
