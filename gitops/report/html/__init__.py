"""The matrix as one self-contained web page."""
