import os
import pty
import re
import subprocess
import sys

import pytest

from gitops import __version__
from gitops.cli.app import _COMMANDS
from tests.support.builders import daemonset, db_pool, template
from tests.support.chart_server import ChartServer


def on_a_terminal(fleet, *arguments, **env):
    reader, writer = pty.openpty()
    environment = os.environ | {"TERM": "xterm"} | env
    with subprocess.Popen(
        ["poolsync", *arguments], cwd=fleet.root, env=environment, stdout=writer, stderr=writer
    ):
        os.close(writer)
        chunks = []
        with (
            os.fdopen(reader, "rb", buffering=0) as screen,
            pytest.raises(OSError, match="Input/output"),
        ):
            chunks += iter(lambda: screen.read(4096), b"")
    return b"".join(chunks).decode()


def test_a_terminal_gets_colour_and_progress_and_a_pipe_neither(fleet):
    fleet.pools(db_pool()).chart(template()).release()

    screen = on_a_terminal(fleet, "check")
    piped = fleet.run("check")

    assert "\x1b[1;31merror gap" in screen
    assert "Rendering 1 of 1" in screen
    assert "\x1b[1" not in on_a_terminal(fleet, "check", NO_COLOR="1")
    assert ("\x1b" in piped.out, piped.err) == (False, "")


@pytest.mark.parametrize(
    ("command", "code"),
    [("diff", 0), ("diff --exit-code", 1), ("check", 1), ("matrix", 0), ("sync", 0)],
)
def test_exit_codes_for_a_gap_that_can_be_mended(fleet, command, code):
    assert fleet.pools(db_pool()).manifests(daemonset()).run(*command.split()).code == code


@pytest.mark.parametrize(
    "command",
    ["diff", "check", "sync", "matrix", "explain a", "pools", "check --stritc", "diff -C nowhere"],
)
def test_json_is_printed_on_exit_2_too(fleet, command):
    result = fleet.write("poolsync.yaml", "pols: []").run(*command.split(), "-o", "json")

    assert (result.code, result.json["schema"], result.json["edits"]) == (2, 1, [])
    assert [finding["code"] for finding in result.json["findings"]] == ["unreadable"]


def test_a_crash_exits_2_without_a_traceback_or_the_text_of_a_file(fleet, monkeypatch):
    def crash(*_):
        raise KeyError("hunter2")

    monkeypatch.setattr("gitops.planner.plan.load_config", crash)

    result = fleet.run("check")

    assert result.code == 2
    assert "POOLSYNC_DEBUG=1" in result.err
    assert "hunter2" not in result.said


def test_the_config_is_found_from_a_folder_below_it(checkout, fleet):
    fleet.pools(db_pool())

    assert "manifests/system.yaml:" in fleet.run("check", "-C", "manifests").out


def test_an_unknown_cluster_suggests_a_known_one(fleet):
    result = fleet.configure(clusters=[{"name": "prod"}]).run("check", "--cluster", "prd")

    assert result.code == 2
    assert "Did you mean prod?" in result.said


def test_version_under_both_names():
    for program in ("poolsync", "kubectl-poolsync"):
        assert (
            subprocess.check_output([program, "--version"], text=True)
            == f"poolsync {__version__}\n"
        )


def test_the_shell_completes_commands_and_options():
    def completed(line):
        words = {"COMP_WORDS": line, "COMP_CWORD": str(line.count(" "))}
        environment = os.environ | words | {"_POOLSYNC_COMPLETE": "complete_bash"}
        return subprocess.check_output(["poolsync"], env=environment, text=True).split()

    assert completed("poolsync mat") == ["matrix"]
    assert completed("poolsync sync --pru") == ["--prune"]


@pytest.mark.parametrize("command", _COMMANDS)
def test_each_command_is_found_in_its_module(fleet, command):
    result = fleet.run(command, "--help")

    assert (result.code, result.err) == (0, "")
    assert f" {command} [OPTIONS]" in result.out.splitlines()[0]


def test_an_offline_command_does_not_import_the_kubernetes_client(fleet):
    fleet.pools(db_pool()).manifests(daemonset())
    command = [sys.executable, "-X", "importtime", "-m", "gitops", "diff"]

    imports = subprocess.run(
        command, cwd=fleet.root, capture_output=True, text=True, check=True
    ).stderr

    assert " gitops.planner" in imports
    assert " kubernetes" not in imports


def imported_by_check(fleet):
    program = "import sys; from gitops.cli.app import run; run(['check']); print(*sys.modules)"
    said = subprocess.check_output([sys.executable, "-c", program], cwd=fleet.root, text=True)
    return said.splitlines()[-1].split()


def test_check_imports_no_deploy_tool_that_the_fleet_does_not_use(fleet):
    fleet.pools(db_pool()).configure(manifests=["app/"])
    fleet.write("app/agent.yaml", daemonset())
    fleet.write("app/kustomization.yaml", "resources: [agent.yaml]\n")

    tools = re.findall(r"gitops\.sources\.(\w+)\.tool\b", " ".join(imported_by_check(fleet)))

    assert set(tools) == {"kustomize", "flux", "argo"}


def test_check_imports_no_reader_or_command_that_the_fleet_does_not_need(fleet):
    loaded = imported_by_check(fleet.pools(db_pool()).manifests(daemonset()))

    spared = ("gitops.report.ci", "gitops.planner.compare", "ssl")
    spared += ("gitops.repo.", "gitops.onboarding", "gitops.terraform.", "rich", "lark")
    assert "gitops.cli.check" in loaded
    parse_nothing = {f"gitops.terraform.{name}" for name in ("listing", "edit", "edit.addresses")}
    assert {name for name in loaded if name.startswith(spared)} <= parse_nothing


@pytest.mark.parametrize(("group", "command"), [([], "controller"), (["hook"], "install")])
def test_without_a_command_the_commands_are_listed_whole(fleet, group, command):
    result = fleet.run(*group)

    assert (result.code, result.err) == (2, "error: Name a command.\n")
    assert f"\n  {command} " in result.out
    assert "..." not in result.out.partition("Commands:")[2]


def test_help_shows_no_value_beside_a_flag(fleet):
    assert "--strict Fail on warnings too." in fleet.run("check", "--help").said


@pytest.mark.parametrize("command", ["schema", "check --stict", "check x", "check --timeout x"])
def test_a_mistake_in_the_arguments_is_one_line_of_whole_sentences(fleet, command):
    (line,) = fleet.run(*command.split()).err.splitlines()

    assert re.search(rf"[^.]\. See `.+ {command.split()[0]} --help`\.$", line)


@pytest.mark.parametrize("command", ["pools", "hook run"])
def test_usage_brackets_an_optional_argument_once(fleet, command):
    usage = fleet.run(*command.split(), "--help").out.splitlines()[0]

    assert f" {command} [OPTIONS] [" in usage
    assert "[[" not in usage


@pytest.mark.parametrize("command", ["diff", "check", "sync", "matrix", "pools", "cost"])
def test_a_repository_that_was_never_set_up_is_pointed_to_init(fleet, command):
    result = fleet.write("infra/agent.yaml", daemonset()).run(command)

    assert (result.code, "run `poolsync init`" in result.said) == (2, True)


def test_a_config_whose_files_hold_no_pool_is_not_pointed_to_init(fleet):
    said = fleet.pools(daemonset()).configure().run("check").said

    assert ("there is no pool in pools/" in said, "init" in said) == (True, False)


def test_one_cause_in_several_places_is_explained_once(fleet):
    fleet.pools(db_pool()).chart(template())
    for name in "abc":
        fleet.release(name=name, chart="charts/app")

    said = fleet.run("check", "--helm", "absent").said
    findings = fleet.run("check", "--helm", "absent", "-o", "json").json["findings"]

    first, second, third = (f"{found['file']}:{found['line']}" for found in findings)
    assert said.count("is not installed") == 1
    assert said.startswith("error unreadable, 3 times ")
    assert f"* {first} * {second} * {third} 3 errors" in said


@pytest.mark.parametrize(
    ("hosts", "allowed"),
    [
        ("a 127.0.0.1", True),
        ("a,127.0.0.1", True),
        ("a, 127.*", True),
        ("a,b", False),
        (",", False),
    ],
)
def test_chart_hosts_are_separated_by_commas_or_spaces(fleet, monkeypatch, hosts, allowed):
    monkeypatch.setenv("POOLSYNC_CHART_HOSTS", hosts)
    with ChartServer() as server:
        fleet.pools(db_pool()).release(chart="app", repo=server.url, version="1.0.0").run("check")
        server.shutdown()

    assert bool(server.requests) is allowed


def test_a_program_that_is_not_helm_gets_the_way_out(fleet):
    fleet.pools(db_pool()).chart(template()).release()

    result = fleet.run("check", "--helm", "git")

    assert result.code == 2
    assert "`git version` failed" in result.said
    assert "or name it with --helm" in result.said
