"""Other tools' pool formats, a module each."""
