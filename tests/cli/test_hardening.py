"""What the release build's files say of how they were built."""

import re

import pytest

from tests.support.berth import BINARY, ROOT, is_sanitized
from tests.support.control_plane import run

LIMITER = "libberth-limit.so"
# The sanitizers replace some of these defences. Beside them, only the limiter is quick enough to
# build again; it has the program's flags.
IS_RELEASE = not is_sanitized()


@pytest.fixture(scope="module", params=["berth", LIMITER] if IS_RELEASE else [LIMITER])
def elf(request, tmp_path_factory):
    directory = BINARY.parent if IS_RELEASE else tmp_path_factory.mktemp("release")
    if not IS_RELEASE:
        run("cmake", "-S", ROOT, "-B", directory)
        run("cmake", "--build", directory, "--target", "berth-limit")
    return lambda *flags: run("readelf", "--wide", *flags, directory / request.param)


def test_it_loads_at_any_address(elf):
    assert re.search(r"Type:\s+DYN", elf("--file-header"))
    assert "TEXTREL" not in elf("--dynamic")


def test_relocations_are_read_only_before_it_runs(elf):
    assert "GNU_RELRO" in elf("--segments")
    assert "BIND_NOW" in elf("--dynamic")


def test_nothing_is_both_writable_and_executable(elf):
    segments = elf("--segments")
    assert "GNU_STACK" in segments and " RWE " not in segments


def test_stacks_and_buffers_are_checked(elf):
    imported = re.findall(r" UND (\w+)", elf("--dyn-syms"))
    assert "__stack_chk_fail" in imported
    assert any(name.endswith("printf_chk") for name in imported)


def test_every_file_was_compiled_with_the_guards(elf):
    """Probes of the stack leave no symbol, but gcc notes its flags for the debugger."""
    notes = re.findall(r"GNU C.*", elf("--string-dump=.debug_str"))
    assert notes
    for flags in notes:
        assert "-fstack-clash-protection" in flags and "-fstack-protector-strong" in flags
