import pytest

from gitops.catalog.catalog import built_in
from gitops.catalog.machines import Machine, families, machine
from gitops.model.pools import Gpu


@pytest.mark.parametrize(
    ("name", "arch", "gpu"),
    [
        ("m7i-flex.large", "amd64", None),
        ("c7gn.large", "arm64", None),
        ("g5.2xlarge", "amd64", Gpu("nvidia", "A10G", 1)),
        ("g5.12xlarge", "amd64", Gpu("nvidia", "A10G", 4)),
        ("g5.*", "amd64", Gpu("nvidia", "A10G", None)),
        ("g5g.xlarge", "arm64", Gpu("nvidia", "T4G", 1)),
        ("g4ad.xlarge", "amd64", Gpu("amd", "Radeon Pro V520", 1)),
        ("inf2.48xlarge", "amd64", Gpu("aws", "Inferentia2", 12)),
        ("n2d-standard-4", "amd64", None),
        ("t2a-standard-4", "arm64", None),
        ("a2-megagpu-16g", "amd64", Gpu("nvidia", "nvidia-tesla-a100", 16)),
        ("Standard_D4ps_v5", "arm64", None),
        ("Standard_DS2_v2_Promo", "amd64", None),
        ("Standard_NC24ads_A100_v4", "amd64", Gpu("nvidia", "A100", 1)),
        ("Standard_NC24s_v3", "amd64", Gpu("nvidia", "V100", 4)),
        ("Standard_NV8as_v4", "amd64", Gpu("amd", "MI25", 1)),
    ],
)
def test_a_type_gives_its_hardware(name, arch, gpu):
    assert machine(name) == Machine(arch, gpu)


@pytest.mark.parametrize("name", ["cx22", "g6-standard-2", "Standard_NP10s"])
def test_another_type_is_not_known(name):
    assert machine(name) is None


def test_every_vendor_has_a_resource():
    vendors = {family.vendor for cloud in families().values() for family in cloud}
    assert vendors - {None} <= built_in().accelerators.keys()
