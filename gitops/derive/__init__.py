"""Pure rules: where a workload belongs, what is wrong, and which entries mend it."""
