"""Reads pools, one format to a module, and adds what their provider adds."""
