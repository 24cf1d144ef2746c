"""A real bash or zsh on a terminal, to type at."""

import os
import pty
import re
import select
import subprocess
from collections.abc import Mapping
from pathlib import Path

from .wait import wait_until

_COMMANDS = {"bash": ["bash", "--norc", "--noprofile"], "zsh": ["zsh", "--no-rcs"]}
_PROMPT = "ready> "


class Shell:
    """It reads nobody's settings, and has only the variables of `env`."""

    def __init__(self, name: str, directory: Path, env: Mapping[str, str]) -> None:
        self._terminal, inner = pty.openpty()
        self._screen = b""
        fixed = {"HOME": str(directory), "TERM": "dumb", "INPUTRC": os.devnull, "PS1": _PROMPT}
        self._process = subprocess.Popen(
            ["setsid", "--ctty", *_COMMANDS[name]],
            cwd=directory,
            env={**fixed, **env},
            stdin=inner,
            stdout=inner,
            stderr=inner,
        )
        os.close(inner)
        self._wait_for(_PROMPT)

    def __enter__(self) -> "Shell":
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.wait()
        os.close(self._terminal)

    def _wait_for(self, pattern: str) -> str:
        def look() -> str:
            while select.select([self._terminal], [], [], 0)[0]:
                self._screen += os.read(self._terminal, 65536)
            text = self._screen.decode(errors="replace")
            return text if re.search(pattern, text, re.DOTALL) else ""

        try:
            return wait_until(look, f"the shell to print {pattern!r}", timeout=60)
        finally:
            print(self._screen.decode(errors="replace"))
            self._screen = b""

    def _type(self, keys: str) -> str:
        """Ends the line, and returns what has appeared once it has run without failure."""
        os.write(self._terminal, f"{keys}; echo status=$?\n".encode())
        screen = self._wait_for(rf"status=\d+\r\n.*{_PROMPT}")
        assert "status=0\r\n" in screen, screen
        return screen

    def run(self, line: str) -> None:
        self._type(line)

    def words(self, keys: str) -> list[str]:
        """The words that a command would get after these keys, tabs and all. It is not run."""
        screen = self._type(f"{keys}\x01printf '<%s>\\n' \x05")
        return re.findall(r"<([^<\r\n]*)>\r\n", screen)
