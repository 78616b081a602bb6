"""Finds pools in Terraform: in its code, its plans and its state."""
