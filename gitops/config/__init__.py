"""The two file formats that poolsync owns, and how they are read."""
