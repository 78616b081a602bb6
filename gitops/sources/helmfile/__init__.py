"""helmfile: the releases that its state files list."""
