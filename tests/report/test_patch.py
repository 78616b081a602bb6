import subprocess

import pytest
import yaml

from tests.support.builders import daemonset, db_pool
from tests.support.fleet import Fleet

TEXT = yaml.safe_dump(daemonset())


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("no newline.yaml", TEXT.rstrip().encode()),
        ('équipe "a".yaml', b"\xef\xbb\xbf" + TEXT.replace("\n", "\r\n").encode()),
        ("separators.yaml", TEXT.replace("main", '"a\u2028b"').encode()),
    ],
)
def test_git_applies_it_from_the_root_of_a_repository_whose_fleet_is_in_a_folder(
    tmp_path, name, content
):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    fleet = Fleet(tmp_path / "fleet").pools(db_pool()).configure(manifests=["../apps/"])
    path = fleet.write(f"../apps/{name}", content).root / "../apps" / name
    patch = fleet.run("diff", "-o", "patch").out
    fleet.sync()
    synced = path.read_bytes()
    path.write_bytes(content)

    subprocess.run(["git", "apply"], input=patch.encode(), cwd=tmp_path, check=True)

    assert path.read_bytes() == synced != content
