"""Reads the manual: its commands, the output shown for them, its links and its anchors.

Every line of an indented block, or of one fenced as `sh` or `console`, is a command. If the block
starts with "$ ", only such lines are, and the others are their output. Anything else goes in a
fence that names its language, though an outline of JSON or a diagram may be left indented.
In running text, a command is a code span that starts with a program's name.
"""

import os
import re
import shlex
import textwrap
from dataclasses import dataclass, field

from tests.support.berth import ROOT

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/*.md"))]

_PROGRAMS = r"berth|kubectl|helm|promtool|make|cmake|ctest|\S*python3|git|curl|docker|ctr|skopeo"
_PROGRAMS += r"|sudo|apt|dpkg|tar|ssh|source|man|ldd"
_BLOCK = re.compile(
    r"^ *```(?P<language>\w*)\n(?P<fenced>(?:.*\n)*?) *```$"
    r"|(?<=\n\n)(?P<indented>(?: {4}.*\n(?:\n+(?= {4}))?)+)",
    re.MULTILINE,
)
_NOT_SHELL = re.compile(r"[{\[]|.*[─│]")


@dataclass
class Command:
    line: int
    text: str
    is_inline: bool = False
    shown: list[str] = field(default_factory=list)

    def stages(self):
        """The words of each simple command in it, without the variables that are set for it."""
        lexer = shlex.shlex(self.text, posix=True, punctuation_chars="|&;")
        lexer.whitespace_split = True
        stages = [[]]
        for word in lexer:
            if word in ("|", "&&", "||", ";"):
                stages.append([])
            elif stages[-1] or not re.match(r"[A-Z_0-9]+=", word):
                stages[-1].append(word)
        return stages


def _in_block(text, first_line):
    has_prompts, found = text.startswith("$ "), []
    for number, line in enumerate(text.splitlines(), first_line):
        if found and found[-1].text.endswith("\\"):
            found[-1].text = found[-1].text[:-1] + line.strip()
        elif has_prompts and not line.startswith("$ "):
            found[-1].shown.append(line)
        elif line.strip() and not line.startswith("#"):
            found.append(Command(number, re.sub(r"\s+# .*", "", line.removeprefix("$ "))))
    return found


def _is_command(span):
    program, *arguments = re.sub(r"^([A-Z_0-9]+=\S* )*", "", span).split() or [""]
    is_script = (ROOT / program).is_file() and os.access(ROOT / program, os.X_OK)
    return bool(arguments) and (is_script or re.fullmatch(_PROGRAMS, program))


def prose(text):
    """Without its blocks of code, and with every line where it was."""
    return _BLOCK.sub(lambda block: "\n" * block[0].count("\n"), text)


def commands(text):
    found = []
    for block in _BLOCK.finditer(text):
        part = "indented" if block["indented"] else "fenced"
        code = textwrap.dedent(block[part])
        if block["language"] in (None, "", "sh", "bash", "console") and not _NOT_SHELL.match(code):
            found += _in_block(code, text.count("\n", 0, block.start(part)) + 1)
    text = prose(text)
    for span in re.finditer(r"`([^`]+)`", text):
        words = " ".join(span[1].replace("\\|", "|").split())
        if _is_command(words):
            found.append(Command(text.count("\n", 0, span.start()) + 1, words, is_inline=True))
    return sorted(found, key=lambda command: command.line)


def is_shown_by(shown, output):
    """A line of "..." stands for any lines, and " ..." at the end of one for its rest."""
    pattern = ""
    for line in "\n".join(shown).rstrip().split("\n"):
        if line.strip() == "...":
            pattern += r"(?:.*\n)*?"
        else:
            start = line.removesuffix(" ...")
            pattern += re.escape(start) + (r"\n" if start == line else r".*\n")
    real = "".join(f"{line.rstrip()}\n" for line in output.rstrip().split("\n"))
    return bool(re.fullmatch(pattern, real))


def links(text):
    """The targets that lie in the repository."""
    text = re.sub(r"`[^`]+`", "", prose(text))
    found = re.findall(
        r'\]\(([^)\s]+)\)|\b(?:src|srcset|href)="([^"]+)"|^\[.+\]: (\S+)', text, re.M
    )
    return [target for target in map("".join, found) if not re.match(r"[a-z]+:", target)]


def anchors(text):
    """As GitHub makes them."""
    found = set()
    for heading in re.findall(r"(?m)^#+ (.*)", prose(text)):
        slug = re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
        names = (slug, *(f"{slug}-{n}" for n in range(1, len(found) + 1)))
        found.add(next(name for name in names if name not in found))
    return found
