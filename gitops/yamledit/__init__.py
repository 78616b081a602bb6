"""Reads YAML as Helm does, and edits it by splicing text, so that every other byte stays."""
