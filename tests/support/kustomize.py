"""The real kustomize, behind a script that notes what it builds."""

import os
import shutil


class WatchedKustomize:
    def __init__(self, folder, monkeypatch):
        self._real, self._script, self._log = (
            shutil.which("kustomize"),
            folder / "kustomize",
            folder / "log",
        )
        folder.mkdir()
        self.script()
        self._log.touch()
        monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")

    def script(self, first="", after=""):
        """Shell text for before the program, and for the end of its line."""
        note = f'[ "$1" = build ] && printf "%s\\0" "$(cat */file-*)" >> {self._log}'
        self._script.write_text(f'#!/bin/sh\n{note}\n{first}\n{self._real} "$@" {after}\n')
        self._script.chmod(0o755)

    def builds(self):
        """The text of the files of each build since the last call."""
        *built, _ = self._log.read_text(errors="replace").split("\0")
        self._log.write_text("")
        return built
