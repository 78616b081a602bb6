"""Proposes a first config from a repository's layout. It renders nothing and needs no network."""
