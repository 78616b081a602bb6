"""What pools, leaks and agents cost. No I/O."""
