"""Plain manifests, which are deployed as they are written."""
