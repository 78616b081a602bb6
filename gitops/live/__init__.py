"""All that compares with a cluster: a Plan and a snapshot give live findings and patches."""
