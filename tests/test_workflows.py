"""The Action, the GitLab template and the workflows: linted, and their scripts run by a shell."""

import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

from tests.support.builders import gpu_pool
from tests.support.forge import PROJECT, TOKEN, LocalGitHub, LocalGitLab
from tests.support.git import Clone, git_over_http

ROOT = Path(__file__).parent.parent
ACTION = yaml.safe_load((ROOT / "action.yml").read_text())
TEMPLATE = yaml.safe_load((ROOT / "templates/gitlab-ci.yml").read_text())


def workflows():
    """This project's own, those in the docs, and the Action's steps dressed as one."""
    found = [path.read_text() for path in sorted((ROOT / ".github/workflows").iterdir())]
    blocks = re.findall(r"```yaml\n(.*?)```", (ROOT / "docs/git-workflow.md").read_text(), re.S)
    examples = [re.sub(r"OWNER/poolsync@\w+", "./", block) for block in blocks if "jobs:" in block]
    assert examples
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"runs-on": "ubuntu-24.04", "steps": ACTION["runs"]["steps"]}
    dressed = {"on": {"workflow_call": {"inputs": inputs}}, "permissions": {}, "jobs": {"a": job}}
    return [*found, *examples, yaml.dump(dressed)]


def test_actionlint_passes(tmp_path):
    files = {f".github/workflows/{n}.yml": text for n, text in enumerate(workflows())}
    Clone.new(tmp_path).write(files | {"action.yml": (ROOT / "action.yml").read_text()})
    done = subprocess.run(["actionlint"], cwd=tmp_path, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")


def test_workflows_are_safe_for_forks():
    for text in workflows():
        workflow = yaml.safe_load(text)
        assert "pull_request_target" not in text
        assert "permissions" in workflow
        for step in (step for job in workflow["jobs"].values() for step in job["steps"]):
            assert "${{" not in step.get("run", "")


@pytest.fixture
def runner(checkout, tmp_path):
    """A CI job's detached clone of a change that adds an uncovered pool."""
    (tmp_path / "platform").mkdir()
    origin = checkout.publish(tmp_path / f"{PROJECT}.git")
    runner = origin.clone(tmp_path / "runner")
    runner.git("checkout", "-q", "--detach")
    runner.commit({"pools/gpu.yaml": yaml.dump(gpu_pool())})
    return runner


@pytest.fixture
def github():
    with LocalGitHub().running() as server:
        server.workflow_token = True
        yield server


@pytest.fixture
def action(runner, github, tmp_path):
    """Runs the Action's last step as the runner would, with this poolsync as the installed one."""
    (installed := tmp_path / "temp/poolsync/bin/poolsync").parent.mkdir(parents=True)
    installed.symlink_to(shutil.which("poolsync"))
    step = ACTION["runs"]["steps"][-1]

    def run(ref="refs/pull/4/merge", **given):
        inputs = {name: about["default"] for name, about in ACTION["inputs"].items()}
        inputs |= {"token": TOKEN, **given}
        env = {
            name: inputs[re.fullmatch(r"\$\{\{ inputs\.(\w+) }}", value)[1]]
            for name, value in step["env"].items()
        }
        env |= {
            "RUNNER_TEMP": str(tmp_path / "temp"),
            "GITHUB_API_URL": github.url,
            "GITHUB_REPOSITORY": PROJECT,
            "GITHUB_REF": ref,
            "GITHUB_BASE_REF": "main" if "pull" in ref else "",
            "GITHUB_STEP_SUMMARY": str(tmp_path / "summary.md"),
        }
        return shell(["bash", "-eo", "pipefail"], step["run"], runner, env)

    return run


def shell(command, script, clone, env):
    return subprocess.run(
        [*command, "-c", script],
        cwd=clone.path,
        env=os.environ | env,
        capture_output=True,
        text=True,
    )


def test_the_action_comments_annotates_and_fails(action, github):
    done = action()
    assert done.returncode == 1
    assert done.stdout.startswith("::error title=poolsync%3A gap,file=manifests/system.yaml")
    assert [(one["on"], "1 new error" in one["body"]) for one in github.comments] == [(4, True)]


def test_a_fork_gets_the_job_summary(action, github, runner, tmp_path):
    github.read_only = True
    runner.commit({"pools/gpu.yaml": yaml.dump(gpu_pool(taints=[], dedicated=False))})
    done = action()
    assert (done.returncode, github.comments) == (0, [])
    assert "No new errors" in (tmp_path / "summary.md").read_text()


def test_the_action_opens_a_request_after_a_push(action, github, runner):
    runner.git("push", "-q", "origin", "HEAD:main")
    assert action("refs/heads/main", command="pull-request").returncode == 0
    assert [(one["base"], one["title"]) for one in github.requests] == [
        ("main", "Tolerate pool gpu")
    ]


def test_the_actions_inputs_are_only_text(action, runner):
    done = action(base='"; $(touch made)', comment="false")
    assert (done.returncode, "names no commit" in done.stderr) == (2, True)
    assert action(command="$(touch made)").returncode == 2
    assert not (runner.path / "made").exists()


def gitlab_job(name):
    job = TEMPLATE[name]
    return gitlab_job(job["extends"]) | job if "extends" in job else job


def test_the_gitlab_template_starts_no_pipeline_that_would_hide_a_projects_own_tests():
    """GitLab runs no pipeline whose jobs are all in .pre or .post."""
    jobs = [gitlab_job(name) for name in TEMPLATE if not name.startswith(".")]
    # The first is true only in a merge request's pipeline, and the second is unset there.
    stages = {"$CI_PIPELINE_SOURCE": set(), "$CI_COMMIT_BRANCH": set()}
    for job in jobs:
        for rule in job["rules"]:
            assert "||" not in rule["if"]
            stages[rule["if"].split()[0]].add(job["stage"])
    assert stages == {"$CI_PIPELINE_SOURCE": {".post"}, "$CI_COMMIT_BRANCH": {"test"}}


def test_the_gitlab_template_checks_comments_and_opens_a_request(runner, tmp_path):
    def job(name, **variables):
        return shell(["sh", "-e"], "\n".join(gitlab_job(name)["script"]), runner, env | variables)

    with LocalGitLab().running() as gitlab, git_over_http(tmp_path, TOKEN) as site:
        env = {"CI_API_V4_URL": gitlab.url, "CI_PROJECT_PATH": PROJECT}
        merge = {"CI_MERGE_REQUEST_IID": "4", "CI_MERGE_REQUEST_DIFF_BASE_SHA": runner.head("main")}
        assert (job("poolsync-check", **merge).returncode, gitlab.calls) == (1, [])
        assert job("poolsync-check", **merge, GITLAB_TOKEN=TOKEN).returncode == 1
        assert [comment["on"] for comment in gitlab.comments] == [4]

        branch = {"CI_COMMIT_BRANCH": "topic", "CI_DEFAULT_BRANCH": "main", "GITLAB_TOKEN": TOKEN}
        alone = job("poolsync-check-branch", **branch)
        assert (alone.returncode, alone.stderr, len(gitlab.comments)) == (1, "", 1)
        opened = {"CI_OPEN_MERGE_REQUESTS": f"{PROJECT}!5,other/fleet!6"}
        assert job("poolsync-check-branch", **branch, **opened).returncode == 1
        assert [comment["on"] for comment in gitlab.comments] == [4, 5]

        runner.git("push", "-q", "origin", "HEAD:main")
        push = {"CI_COMMIT_BRANCH": "main", "CI_PROJECT_URL": f"{site}/{PROJECT}"}
        done = job("poolsync-sync", **push, GITLAB_TOKEN=TOKEN)
    assert done.returncode == 0, done.stderr
    assert [request["title"] for request in gitlab.requests] == ["Tolerate pool gpu"]


def test_the_docs_lead_from_an_empty_repository_to_a_guarded_one(tmp_path):
    page = (ROOT / "docs/git-workflow.md").read_text()
    origin = Clone.new(tmp_path / "origin.git", bare=True)
    env = {"URL": str(origin.path)}
    for role in ("AUTHOR", "COMMITTER"):
        env |= {f"GIT_{role}_NAME": "Developer", f"GIT_{role}_EMAIL": "developer@example.com"}
    done = shell(["sh"], "".join(re.findall(r"```sh\n(.*?)```", page, re.S)), Clone(tmp_path), env)
    assert (done.returncode, done.stderr.count("poolsync refuses the push")) == (0, 1)
    (message,) = re.findall(r"```text\n(.*?)```", page, re.S)
    assert origin.git("log", "-1", "--format=%B").startswith(message)
