"""helmfile's Go templates, filled in by Helm, with a mark on all that git does not tell."""
