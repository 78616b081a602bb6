"""The command that a live page names, run against the real API server."""

import json
import shlex

from tests.support.browser import content_of
from tests.support.builders import GPU_TAINT, daemonset, exists, gpu_pool

GPU = exists("nvidia.com/gpu", "NoSchedule")


def test_the_command_of_a_live_page_mends_the_cluster_that_it_shows(fleet, stage):
    fleet.pools(gpu_pool()).manifests(daemonset(tolerations=[GPU]))
    fleet.configure(clusters=[{"name": "dev"}, {"name": "prod"}])
    stage.node("gpu-1", "gpu", GPU_TAINT, resources={"nvidia.com/gpu": 8})
    stage.create(daemonset(), annotations={"meta.helm.sh/release-name": "app"})
    page = fleet.run("matrix", "-o", "html", "--live", "--cluster", "prod", "--patch", "all").out
    ((finding,),) = (row["findings"] for row in json.loads(content_of(page))["clusters"][0]["rows"])
    command, outcome = finding["remedy"]
    assert outcome == "fixes this with a patch."

    done = fleet.run(*shlex.split(command)[1:], "--rollout-timeout", "0", "-o", "json")
    assert (done.code, stage.tolerations()) == (0, [GPU])
    assert f" --context {done.json['live']['context']} " in command
