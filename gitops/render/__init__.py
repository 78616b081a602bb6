"""Runs the real Helm, on copies and in a scrubbed environment."""
