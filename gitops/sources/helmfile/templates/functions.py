"""helmfile's template functions, as helpers for Helm. Each knows what to do with an unknown.

A helper gets its arguments as `$a`, `$b` and so on, and sets `$result`. One that needs the
repository **asks**: it fails with a question, and the next run has the answer among its helpers.
"""

import re
from collections.abc import Iterable, Mapping
from string import ascii_lowercase
from typing import Final

from gitops.render.templates import expression
from gitops.sources.helmfile.templates.unknowns import MARK, UNGUESSED
from gitops.sources.sops import STAND_IN

NATIVE: Final = frozenset(
    re.findall(
        r"\w+",
        "list tuple dict set unset append prepend concat deepCopy merge mergeOverwrite print printf"
        " println cat quote squote indent nindent lower upper trim trimPrefix trimSuffix toString"
        " toJson toRawJson toPrettyJson",
    )
)
"""Those that carry the mark of an unknown into their result by themselves."""
STOPPED: Final = re.compile(r"poolsync:(\w+):(\d+):([\w+/=]*);")
"""What a helper fails with: a question or `fail`, the number of the call, and base64."""

_OF_THE_MACHINE = re.compile(
    r"exec|envExec|expandenv|fetchSecretValue|getHostByName"
    r"|now|ago|uuidv4|shuffle|bcrypt|htpasswd|encryptAES|rand[A-Z]\w*|gen[A-Z]\w*"
)
_ASKING = ("readFile", "isFile", "isDir", "readDir", "readDirEntries", "fromYaml")

_MARK, _UNKNOWN = expression(MARK), expression(UNGUESSED)
_NO_GUESS = expression(STAND_IN)
_BARE = f'(toString %s | replace {_UNKNOWN} "" | replace {_MARK} "")'
_STOP = 'fail (printf "poolsync:%%s:%%d:%%s;" %s $call (b64enc (toString %s)))'


def _is_unknown(name: str) -> str:
    return f'(and (kindIs "string" {name}) (contains {_MARK} {name}))'


def _ask(question: str, text: str, data: str = "$box") -> str:
    """Runs the answer to a question about a text."""
    return (
        f'$name := sha256sum (print "{question}:" {text})\n'
        f'if not (contains $name (include "answered" .))\n{_STOP % (expression(question), text)}\n'
        f"end\n$printed := include $name {data}\n"
    )


def _walk(lacking: str) -> str:
    """Follows the dotted path `$a` from `$result`."""
    return f"""$going := ne $a ""
        range $key := splitList "." $a
        if not $going
        else if and (kindIs "map" $result) (hasKey $result $key)
            $result = index $result $key
        else if or {_is_unknown("$result")} (and (kindIs "map" $result) (hasKey $result {_MARK}))
            $result = {_UNKNOWN}
        else
            $going = false
            {lacking}
        end
        end"""


def _condition(holding: str) -> str:
    guess = f'(not (has {_BARE % "$a"} (list "" "false" "0" "null")))'
    return f"""$result = $a
        if {_is_unknown("$a")}
            {_ask("if", f'(print $call " " {guess})')}
            $result = ternary {holding} (list) $box.result
        end"""


def _guessing(guess: str, plain: str, *unknown: str) -> str:
    return f"""if or {" ".join(map(_is_unknown, unknown))}
            $result = print ({guess}) {_MARK}
        else
            $result = {plain}
        end"""


_REQUIRED = f"""if include "secrets are absent" .
        $result = {_UNKNOWN}
    else
        {_STOP % ('"missing"', "$a")}
    end"""
_DEFAULT = '(ternary $a (toJson $a) (kindIs "string" $a))'
_VARIABLE = f'$_ := include "variables" $box\n$result = dig $a {_UNKNOWN} $box.result'
_BODIES: Final = {
    ("field", 2): f"$result = $b\n{_walk(_REQUIRED)}",
    ("get", 2): f"$result = $b\n{_walk(_REQUIRED)}",
    ("get", 3): f"$result = $c\n{_walk('$result = $b')}",
    ("getOrNil", 2): f"$result = $b\n{_walk('$result = $box.nothing')}",
    ("sprigGet", 2): _guessing(_NO_GUESS, "get $a $b", "$a", "$b"),
    ("if", 1): _condition("$a"),
    ("range", 1): _condition(f"(dict {_UNKNOWN} {_UNKNOWN})"),
    ("env", 1): _VARIABLE,
    ("requiredEnv", 1): _VARIABLE,
    ("expandSecretRefs", 1): "$result = $a",
    ("default", 2): _guessing(f"default {_DEFAULT} {_BARE % '$b'}", "default $a $b", "$b"),
    ("eq", 2): _guessing(f"eq {_BARE % '$a'} {_BARE % '$b'}", "eq $a $b", "$a", "$b"),
    ("ne", 2): _guessing(f"ne {_BARE % '$a'} {_BARE % '$b'}", "ne $a $b", "$a", "$b"),
    ("not", 1): _guessing(f'has {_BARE % "$a"} (list "" "false")', "not $a", "$a"),
    ("has", 2): _guessing(_NO_GUESS, "has $a $b", "$a", "(toString $b)"),
    ("fail", 1): _STOP % ('"fail"', "$a"),
    ("required", 2): f"""$result = $b
        if or (kindIs "invalid" $b) (and (kindIs "string" $b) (not $b))
            {_STOP % ('"fail"', "$a")}
        end""",
    ("toYaml", 1): '$result = print (toYaml $a) "\\n"',
    ("include", 2): "$result = include $a $b",
    ("tpl", 2): f"""$result = $a
        if contains "{{{{" $a
            {_ask("tpl", "$a", "$b")}
            $result = $printed
        end""",
    ("setValueAtPath", 3): """$result = $c
        range initial (splitList "." $a)
            $c = index $c .
        end
        $_ := set $c (last (splitList "." $a)) $b""",
}


def helpers(calls: Iterable[tuple[str, int]], variables: Mapping[str, str], *, lax: bool) -> str:
    """The definitions for these calls. If `lax`, a key that the values lack is an unknown."""
    mark = f"""{{{{ $_ := set (first .) "result" (last .) }}}}\
{{{{ if {_is_unknown("(last .)")} }}}}{MARK}{{{{ end }}}}"""
    bodies = {"mark": mark, "variables": giving(variables), "secrets are absent": "yes" * lax}
    bodies |= {f"{name}/{count}": _helper(name, count) for name, count in sorted(calls)}
    return definitions(bodies)


def definitions(bodies: Mapping[str, str]) -> str:
    return "".join(f'{{{{ define "{name}" }}}}{body}{{{{ end }}}}' for name, body in bodies.items())


def giving(value: object) -> str:
    """An answer that is a value."""
    return f'{{{{ $_ := set . "result" {expression(value)} }}}}'


def _helper(function: str, count: int) -> str:
    names = [f"${letter}" for letter in ascii_lowercase[:count]]
    body = _BODIES.get((function, count))
    if _OF_THE_MACHINE.fullmatch(function):
        body = f"$result = {_UNKNOWN}"
    elif function in _ASKING:
        unknown = f"eq (trim $a) {_UNKNOWN}" if function == "fromYaml" else _is_unknown("$a")
        body = f"""$result = {_UNKNOWN}
            if not ({unknown})
                {_ask(function, "$a")}
                $result = $box.result
            end"""
    elif body is None:
        body = _guessing(_NO_GUESS, " ".join([function, *names]), '""', *names)
    actions = [
        *("$box := index . 0", "$call := index . 1", "$result := $box.nothing"),
        *(f"{name} := index . {position}" for position, name in enumerate(names, 2)),
        *filter(None, map(str.strip, body.splitlines())),
        '$_ := set $box "result" $result',
    ]
    return "".join(f"{{{{ {action} }}}}" for action in actions)
