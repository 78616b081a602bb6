"""The in-cluster controller: for each PoolSync, a git loop and a cluster loop."""
