"""The Kubernetes API. Only `connect` imports the client library, which is slow to load."""
