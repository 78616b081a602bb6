"""Terraform and OpenTofu. Their files are evaluated as far as git allows; neither is ever run."""

from typing import Final

CODE_SUFFIXES: Final = (".tf", ".tofu", ".tf.json", ".tofu.json")
VARIABLE_SUFFIXES: Final = (".tfvars", ".tfvars.json")
SUFFIXES: Final = (*CODE_SUFFIXES, *VARIABLE_SUFFIXES)
