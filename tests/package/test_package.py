"""berth as it is installed: from a git URL, from the .deb and from the tarball.

These are in one file, so that they go to one process and share its one release build."""

import json
import os
import re
import subprocess
import tarfile

import pytest

from tests.package.release import ENV, build_release, git, make, must_make
from tests.support import ControlPlane, Scheduler, allocation, as_json, node, node_of, pod
from tests.support.berth import ROOT
from tests.support.control_plane import run
from tests.support.shell import Shell


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    return build_release(tmp_path_factory.mktemp("release"))


@pytest.fixture(scope="module")
def deb(release):
    (path,) = release.dist.glob("*.deb")
    return path


@pytest.fixture(scope="module")
def tarball(release):
    (path,) = release.dist.glob("*.tar.gz")
    return path


def dpkg(root, *words):
    """On a root of its own, where the libraries are not known to be."""
    (root / "var/lib/dpkg").mkdir(parents=True, exist_ok=True)
    options = [f"--root={root}", f"--log={os.devnull}", "--force-not-root,depends,bad-path"]
    run("dpkg", *options, "--path-include=*", *words)


@pytest.fixture(scope="module")
def prefixes(release, deb, tarball, tmp_path_factory):
    root, unpacked = tmp_path_factory.mktemp("root"), tmp_path_factory.mktemp("unpacked")
    dpkg(root, "--install", deb)
    run("tar", "-xpf", tarball, "-C", unpacked)
    (top,) = unpacked.iterdir()
    return {"source": release.prefix, "deb": root / "usr", "tarball": top}


@pytest.fixture(params=["source", "deb", "tarball"])
def prefix(request, prefixes):
    return prefixes[request.param]


@pytest.fixture(scope="module")
def tools():
    return run(ROOT / "scripts/kubernetes-tools").strip()


@pytest.fixture
def env(prefix, tools, tmp_path):
    return {"PATH": f"{prefix}/bin:{tools}:/usr/bin:/bin", "HOME": str(tmp_path)}


def typed(env, *words, stdin=""):
    """The exit status and the output of a command found on the PATH."""
    done = subprocess.run(
        words, env=env, cwd=env["HOME"], input=stdin, capture_output=True, text=True
    )
    assert done.returncode in (0, 1), done.stderr
    return done.returncode, done.stdout


def files(directory):
    found = (path for path in directory.rglob("*") if path.is_symlink() or path.is_file())
    return {str(path.relative_to(directory)) for path in found}


def needed(program):
    return re.findall(r"\(NEEDED\).*\[(.*)\]", run("readelf", "--dynamic", program))


def test_the_demo_shows_three_commands_and_names_the_page(release):
    opening, *shown = re.split(r"(?m)^\$ ", release.demo.stdout)
    assert (len(opening.strip().splitlines()), release.demo.stderr) == (1, "")
    last = "\nTo see this cluster in a browser:\n\n    build/berth ui -f examples/demo\n"
    env = {"PATH": f"{release.prefix}/bin", "HOME": f"{release.prefix}/share/berth"}
    for command, text in zip(["plan", "why", "doctor"], shown, strict=True):
        _, output = typed(env, "berth", command, "-f", "examples/demo")
        ending = last if command == "doctor" else "\n"
        assert output and text == f"build/berth {command} -f examples/demo\n{output}{ending}"


def test_the_demo_fails_if_berth_does(release, tmp_path):
    command = [ROOT / "scripts/demo", release.build / "berth", tmp_path / "absent"]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode != 0 and "berth plan failed" in done.stderr
    assert "browser" not in done.stdout


@pytest.mark.parametrize("program", [["berth"], ["kubectl", "berth"]], ids=" ".join)
def test_it_does_its_main_job(env, prefix, program):
    objects = as_json([node("a", gpus=2), pod("small", gpus=1), pod("huge", gpus=4)])

    def ask(command):
        status, output = typed(env, *program, command, "-f", "-", "-o", "json", stdin=objects)
        assert status == 1
        return json.loads(output)

    assert {p["name"]: p["node"] for p in ask("plan")["pods"]} == {"small": "a", "huge": None}
    assert [p["name"] for p in ask("why")["pods"] if not p["feasibleNodes"]] == ["huge"]
    assert [f["affected"] for f in ask("doctor")["findings"]] == [["Pod/default/huge"]]
    assert json.loads(
        typed(env, *program, "plan", "-f", prefix / "share/berth/examples/demo", "-ojson")[1]
    )["pods"]
    assert f"Usage: {' '.join(program)} why " in typed(env, *program, "why", "--help")[1]


def test_the_packaged_scheduler_binds_a_pod(prefixes, tools, tmp_path, monkeypatch):
    monkeypatch.setattr("tests.support.berth.BINARY", prefixes["deb"] / "bin/berth")
    with ControlPlane() as cluster, Scheduler(cluster.kubeconfig) as scheduler:
        cluster.api.create_all([node("a", gpus=1), pod("p", gpus=1), pod("huge", gpus=4)])
        bound = cluster.api.wait_bound("p")
        assert (node_of(bound), len(allocation(bound))) == ("a", 1)
        assert (prefixes["deb"] / "bin/berth").samefile(f"/proc/{scheduler.process.pid}/exe")

        env = {"PATH": f"{prefixes['deb']}/bin:{tools}", "HOME": str(tmp_path)}
        status, output = typed(
            env | {"KUBECONFIG": str(cluster.kubeconfig)}, "kubectl", "berth", "why"
        )
        assert status == 1 and "default/huge" in output


def test_the_limiter_is_where_the_agent_looks(prefix):
    directory = (prefix / "bin/kubectl-berth").resolve().parent
    assert " T cuCtxSynchronize\n" in run(
        "nm", "--dynamic", directory / "../lib/berth/libberth-limit.so"
    )


def test_all_may_read_it_and_no_link_dangles(prefix):
    for path in prefix.rglob("*"):
        is_run = path.is_dir() or path.parent.name == "bin"
        assert path.stat().st_mode & 0o777 == (0o755 if is_run else 0o644), path


def test_the_manual_and_the_chart_come_with_it(prefix):
    documents = prefix / "share/doc/berth"
    links = re.findall(r"\]\(([^):#]+)[#)]", (documents / "README.md").read_text())
    assert "docs/install.md" in links
    assert [link for link in links if not os.path.lexists(documents / link)] == []
    assert files(documents / "deploy") == files(ROOT / "deploy")


def test_man_finds_the_page_from_the_path(env, prefix):
    for name in ("berth", "kubectl-berth"):
        assert typed(env, "man", "--where", name)[1].startswith(f"{prefix}/")
    assert "--defragment" in typed(env, "man", "berth")[1]


def test_shells_load_its_completion_by_themselves(env, prefix, tmp_path):
    (functions,) = prefix.glob("share/zsh/*")
    env |= {"XDG_DATA_DIRS": f"{prefix}/share", "FUNCTIONS": str(functions)}
    with Shell("bash", tmp_path, env) as bash:
        bash.run("source /usr/share/bash-completion/bash_completion")
        assert bash.words("berth doc\t") == ["berth", "doctor"]
    with Shell("zsh", tmp_path, env) as zsh:
        zsh.run("bindkey -e; fpath+=$FUNCTIONS; autoload -U compinit; compinit -u -d ~/dump")
        assert zsh.words("berth doc\t") == ["berth", "doctor"]
    assert typed(env, "kubectl", "__complete", "berth", "doc")[1].startswith("doctor\t")


def test_destdir_goes_before_the_usual_prefix(release):
    assert files(release.destdir) == {f"usr/local/{name}" for name in files(release.prefix)}


def test_installing_again_and_removing_touch_only_its_own(release, tmp_path):
    checkout, prefix = tmp_path / "checkout", tmp_path / "prefix"
    git(tmp_path, "clone", "--quiet", release.url, checkout)
    others = {"bin/other", "share/berth/examples/mine.yaml", "man/man1/other.1"}
    for name in others:
        (prefix / name).parent.mkdir(parents=True, exist_ok=True)
        (prefix / name).touch()
    (prefix / "share/man").symlink_to("../man")
    (prefix / "bin").chmod(0o2775)
    before = files(prefix)

    def install():
        run(checkout / "scripts/install", release.build, env=ENV | {"PREFIX": str(prefix)})

    install()
    (checkout / "docs/cli.md").rename(checkout / "docs/moved.md")
    install()
    assert {"cli.md", "moved.md"} & files(prefix / "share/doc/berth/docs") == {"moved.md"}
    assert (prefix / "man/man1/berth.1").is_file()

    must_make(checkout, "uninstall", f"PREFIX={prefix}")
    assert files(prefix) == before
    assert list(prefix.rglob("berth")) == [prefix / "share/berth"]
    assert (prefix / "bin").stat().st_mode & 0o7777 == 0o2775
    assert "has put nothing under" in make(checkout, "uninstall", f"PREFIX={prefix}").stderr
    assert "absolute path" in make(checkout, "uninstall", "PREFIX=relative").stderr


def test_the_deb_depends_on_each_library_that_it_links(deb, prefixes):
    depends = run("dpkg-deb", "--field", deb, "Depends").strip()
    owners = run(
        "dpkg-query", "--search", *(f"*/{name}" for name in needed(prefixes["deb"] / "bin/berth"))
    )
    native = re.findall(r"(?m)^([^:\s]+):\w+: /(?:usr/)?lib/\w+-linux-gnu/[^/]+$", owners)
    assert {each.split()[0] for each in depends.split(", ")} == set(native)
    run("dpkg-checkbuilddeps", "-I", "-d", depends, os.devnull)


def test_the_deb_is_whole_and_dpkg_removes_it(deb, tmp_path):
    dpkg(tmp_path, "--install", deb)
    version = run("dpkg-deb", "--field", deb, "Version")
    assert run(tmp_path / "usr/bin/berth", "--version") == f"berth {version}"
    assert "Apache-2.0" in (tmp_path / "usr/share/doc/berth/copyright").read_text()
    assert (tmp_path / "usr/share/zsh/vendor-completions/_berth").is_file()
    run("env", "-C", tmp_path, "md5sum", "--check", "var/lib/dpkg/info/berth.md5sums")
    assert {line.split()[1] for line in run("dpkg-deb", "--contents", deb).splitlines()} == {
        "root/root"
    }
    dpkg(tmp_path, "--remove", "berth")
    assert files(tmp_path / "usr") == set()


@pytest.mark.parametrize("way", ["deb", "tarball"])
def test_packages_are_stripped(prefixes, way):
    for name in ("bin/berth", "lib/berth/libberth-limit.so"):
        sections = run("readelf", "--wide", "--section-headers", prefixes[way] / name)
        assert ".text" in sections and ".debug_" not in sections and ".symtab" not in sections


def test_the_tarball_names_the_libraries_that_it_needs(tarball, prefixes):
    readme = (prefixes["tarball"] / "README").read_text()
    libraries = needed(prefixes["tarball"] / "bin/berth")
    assert libraries and sorted(re.findall(r"(?m)^    (\S+\.so\S*)$", readme)) == sorted(libraries)
    assert re.search(r"glibc 2\.\d+ or later", readme)
    with tarfile.open(tarball) as archive:
        assert {(member.uid, member.gid) for member in archive} == {(0, 0)}


def test_checksums(release, deb, tarball):
    checked = run("env", "-C", release.dist, "LC_ALL=C", "sha256sum", "--check", "SHA256SUMS")
    assert sorted(checked.splitlines()) == sorted(f"{path.name}: OK" for path in (deb, tarball))


def test_one_build_of_one_commit_gives_the_same_packages(release, tmp_path):
    git(tmp_path, "clone", "--quiet", release.url, "checkout")
    run(tmp_path / "checkout/scripts/package", release.build, tmp_path / "again", env=ENV)
    assert (tmp_path / "again/SHA256SUMS").read_text() == (release.dist / "SHA256SUMS").read_text()


def test_the_image_is_under_45_mb_unpacked(release, tmp_path):
    run(ROOT / "scripts/image", release.build, "example.invalid/berth:test", tmp_path / "image.tar")
    # The archive has the layer uncompressed, so this is an upper bound.
    assert (tmp_path / "image.tar").stat().st_size < 45_000_000


@pytest.fixture(params=["berth", "libberth-limit.so"])
def elf(request, release):
    """Reads what the release build's files say of how they were built."""
    return lambda *flags: run("readelf", "--wide", *flags, release.build / request.param)


class TestHardening:
    def test_it_loads_at_any_address(self, elf):
        assert re.search(r"Type:\s+DYN", elf("--file-header"))
        assert "TEXTREL" not in elf("--dynamic")

    def test_relocations_are_read_only_before_it_runs(self, elf):
        assert "GNU_RELRO" in elf("--segments")
        assert "BIND_NOW" in elf("--dynamic")

    def test_nothing_is_both_writable_and_executable(self, elf):
        segments = elf("--segments")
        assert "GNU_STACK" in segments and " RWE " not in segments

    def test_stacks_and_buffers_are_checked(self, elf):
        imported = re.findall(r" UND (\w+)", elf("--dyn-syms"))
        assert "__stack_chk_fail" in imported
        assert any(name.endswith("printf_chk") for name in imported)

    def test_every_file_was_compiled_with_the_guards(self, elf):
        """Probes of the stack leave no symbol, but gcc notes its flags for the debugger."""
        notes = re.findall(r"GNU C.*", elf("--string-dump=.debug_str"))
        assert notes
        for flags in notes:
            assert "-fstack-clash-protection" in flags and "-fstack-protector-strong" in flags
