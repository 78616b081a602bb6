"""Terraform and OpenTofu. Their files are evaluated as far as git allows; neither is ever run.

`roots` chooses the root modules, and `walk` gives their resources. This file imports neither, so
that a fleet without Terraform can ask for the suffixes and load no parser.
"""

from typing import Final

CODE_SUFFIXES: Final = (".tf", ".tofu", ".tf.json", ".tofu.json")
VARIABLE_SUFFIXES: Final = (".tfvars", ".tfvars.json")
SUFFIXES: Final = (*CODE_SUFFIXES, *VARIABLE_SUFFIXES)
