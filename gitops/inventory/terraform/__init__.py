"""Terraform and OpenTofu. Their files are evaluated as far as git allows; neither is ever run."""
