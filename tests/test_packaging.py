import os
import subprocess
import sys
import sysconfig

from tests.conftest import ROOT


def test_the_wheel_does_the_job_away_from_the_checkout(sample, tmp_path):
    def python(*arguments, **options):
        return subprocess.run(
            [sys.executable, *arguments], check=True, capture_output=True, text=True, **options
        )

    python("-m", "build", "--wheel", "--no-isolation", "--outdir", tmp_path / "dist", ROOT)
    (wheel,) = (tmp_path / "dist").iterdir()
    python("-m", "pip", "install", "--no-deps", "--no-index", "--target", tmp_path / "site", wheel)
    # -S leaves out the editable install, so only the wheel can supply the package and its data.
    path = os.pathsep.join([str(tmp_path / "site"), sysconfig.get_path("purelib")])

    for command in (["diff"], ["matrix", "-o", "html"]):
        done = python(
            "-S",
            tmp_path / "site/bin/poolsync",
            *command,
            cwd=sample.root,
            env=os.environ | {"PYTHONPATH": path},
        )

        assert done.stdout == sample.run(*command).out
