"""Commands, flags and exit codes, as `--help` and the shell show them."""

import re
from pathlib import Path

import pytest
import yaml

from tests.support.builders import daemonset, gpu_pool, pool

COMMANDS = yaml.safe_load(Path(__file__).with_name("commands.yaml").read_text())


def offered(text):
    """The words of `commands.yaml` that a command's help bears out."""
    body = re.split(r"(?m)^(?:Arguments|Options):$", text.partition("\nCommands:")[0], maxsplit=1)
    for entry in re.split(r"(?m)^  (?=\S)", body[1])[1:]:
        head = re.split(r"  |\n", entry)[0]
        *short, name = re.findall(r"(?:^|, )([-\w]+)", head)
        value = head.partition(f"{name} ")[2]
        yield name + "=" * bool(value)
        yield from (f"{name}/{form}" for form in short)
        if "|" in value:
            yield from (f"{name}={choice}" for choice in value.strip("<>[]").split("|"))
        joined = "".join(entry.split())
        yield from (f"{name}${variable}" for variable in re.findall(r"envvar:(\w+)", joined))
        yield from (f"{name}:{usual}" for usual in re.findall(r"[\[;]default:([^;\]]+)", joined))


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(fleet, command):
    result = fleet.run(*command.split()[1:], "--help")
    assert result.code == 0
    assert set(" ".join(COMMANDS[command]).split()) - set(offered(result.out)) == set()


@pytest.mark.parametrize(
    ("command", "codes"),
    [
        ("check", (0, 0, 1, 2)),
        ("check --strict", (0, 1, 1, 2)),
        ("diff", (0, 0, 0, 2)),
        ("diff --exit-code", (0, 0, 1, 2)),
        ("sync", (0, 0, 0, 2)),
        ("matrix", (0, 0, 0, 2)),
        ("explain agent", (0, 0, 0, 2)),
        ("pools", (0, 0, 0, 2)),
        ("cost", (0, 0, 0, 2)),
        ("check --no-such-flag", (2, 2, 2, 2)),
    ],
)
def test_exit_codes_in_sync_with_a_warning_with_a_gap_and_with_bad_input(fleet, command, codes):
    states = [
        (pool(), daemonset()),
        (pool(), daemonset(nodeSelector={"role": "none"})),
        (gpu_pool(), daemonset()),
        (pool(taints=["no-effect"]), daemonset()),
    ]
    assert codes == tuple(
        fleet.pools(pool("first"), second).manifests(agent).run(*command.split()).code
        for second, agent in states
    )


def test_sync_exits_1_if_an_error_remains(released):
    assert released.run("sync").code == 1
