"""What 0.1.0 offered, and users may rely on. Add to the lists here, and never take away."""

import shutil
from pathlib import Path

import pytest


@pytest.fixture
def released(fleet):
    """A copy of the fleet whose config and pool files use every key."""
    shutil.copytree(Path(__file__).with_name("fleet"), fleet.root, dirs_exist_ok=True)
    return fleet
