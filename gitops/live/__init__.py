"""The live step: a Plan and a snapshot of the cluster give live findings and patches."""
