"""A tree of files at any revision, YAML as Helm reads it, and edits that splice text."""
