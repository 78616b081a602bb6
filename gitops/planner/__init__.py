"""Read, derive, edit, prove: the one function that makes a Plan."""
