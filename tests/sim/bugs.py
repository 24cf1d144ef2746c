"""Shows that the simulation can fail: puts real bugs back, one at a time, in a copy of the tree.

    python3 tests/sim/bugs.py DIR

DIR receives the copy and its build. Exits 1 if a bug is not caught, or no longer applies.
"""

import filecmp
import os
import re
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
SOURCES = ["CMakeLists.txt", "cmake", "src", "tests"]
MOST_SEEDS = 5000


@dataclass(frozen=True)
class Bug:
    """A fault that some scheduler has had, as it would look in berth."""

    origin: str
    summary: str
    file: str
    substitutions: dict[str, str]


BUGS = [
    Bug(
        "YUNIKORN-3381",
        "another scheduler's pod that finishes before its node is known still counts there",
        "src/control/control.c",
        {
            "    if (refuses_config(control, object))\n": """
                const struct pod *orphan = object->kind == KIND_POD ? (const void *)object : NULL;
                if (orphan && orphan->finished && !control_takes(control, orphan) &&
                    !cluster_node(control->cluster, symbol_text(orphan->node_name)))
                    return;
                if (refuses_config(control, object))
            """
        },
    ),
    Bug(
        "HAMi 2923",
        "a pod that was deleted while the watch was down keeps its cards",
        "src/control/control.c",
        {"    FOR_EACH (key, gone)\n": "FOR_EACH (key, gone) if (kind != KIND_POD)\n"},
    ),
    Bug(
        "Kubernetes 85726",
        "a pod that was recreated between two lists is taken for its namesake",
        "src/control/control.c",
        {" && text_equal(ticket->pod->meta.uid, pod->meta.uid)": ""},
    ),
    Bug(
        "Kubernetes 106361",
        "a bound pod's room is given up if the watch has not shown it within 30 seconds",
        "src/control/binding.c",
        {
            "        binding_confirm(control, ticket, ticket->pod);\n": """
                binding_confirm(control, ticket, ticket->pod);
                backlog_block(&control->backlog, ticket, 0, control->now_ms + 30 * 1000);
            """,
            "    if (ticket->bind_in_doubt || ticket->bind_is_due) {\n": """
                if (ticket->confirmed) {
                    control_release(control, ticket);
                    backlog_mark_binding(&control->backlog, ticket);
                    return true;
                }
                if (ticket->bind_in_doubt || ticket->bind_is_due) {
            """,
        },
    ),
    Bug(
        "Kubernetes 102339",
        "a preemptor that is deleted leaves its nomination behind",
        "src/control/control.c",
        {
            "control_release(control, ticket);\n    }\n    backlog_drop(": """
                if (pod || !hold || hold->purpose != HOLD_NOMINATED)
                    control_release(control, ticket);
                }
                backlog_drop("""
        },
    ),
    Bug(
        "berth",
        "a pod that loses one of its cards is no longer counted on the others",
        "src/model/gpu/ledger.c",
        {"unknown += !card;": "if (!card) return false;"},
    ),
    Bug(
        "berth",
        "each new try of a failing Binding restarts a short gang's deadline",
        "src/control/gangs.c",
        {"if (roster->binding.count == 0 || roster->bound.count == 0)": ""},
    ),
]


def copy_sources(tree: Path) -> None:
    """Leaves alone what has not changed, so that the next build is short."""
    wanted = set()
    for top in (ROOT / name for name in SOURCES):
        for source in [top] if top.is_file() else filter(Path.is_file, top.rglob("*")):
            copy = tree / source.relative_to(ROOT)
            wanted.add(copy)
            if not (copy.exists() and filecmp.cmp(source, copy, shallow=False)):
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)
    for name in SOURCES:
        for stale in set(filter(Path.is_file, (tree / name).rglob("*"))) - wanted:
            stale.unlink()


def simulate(tree: Path, seeds: int) -> "subprocess.CompletedProcess[str]":
    build = tree / "build"
    subprocess.run(
        ["cmake", "--build", build, "--target", "sim"], check=True, stdout=subprocess.DEVNULL
    )
    return subprocess.run(
        [build / "tests/sim/sim"],
        env={"BERTH_SEEDS": str(seeds)},
        capture_output=True,
        text=True,
        check=False,
    )


def find_seed(tree: Path, bug: Bug) -> int:
    """The first seed that catches it, or 0."""
    path = tree / bug.file
    sound = broken = path.read_text()
    for old, new in bug.substitutions.items():
        if sound.count(old) != 1:
            print(f"    DOES NOT APPLY: {bug.file} must have this once: {old!r}")
            return 0
        broken = broken.replace(old, new)

    path.write_text(broken)
    try:
        run = simulate(tree, MOST_SEEDS)
    finally:
        path.write_text(sound)
    named = re.search(r"BERTH_SEED=(\d+)", run.stderr)
    if not named or run.returncode != 1:
        print(f"    NOT CAUGHT by a check in {MOST_SEEDS} seeds. {run.stderr}")
        return 0
    print(f"    caught by seed {named[1]}: {run.stderr.splitlines()[0]}")
    return int(named[1])


def main() -> int:
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    tree = Path(sys.argv[1]).resolve()
    if tree == ROOT:
        sys.exit("DIR must not be the tree itself")
    os.environ.setdefault("CMAKE_BUILD_PARALLEL_LEVEL", str(os.cpu_count()))
    copy_sources(tree)
    subprocess.run(
        ["cmake", "-S", tree, "-B", tree / "build", "--log-level=WARNING", "-DBERTH_TESTS=ON"],
        check=True,
    )

    seeds = []
    for bug in BUGS:
        print(f"{bug.origin}: {bug.summary}", flush=True)
        seeds.append(find_seed(tree, bug))
    control = simulate(tree, max(*seeds, 1))
    if control.returncode:
        print(f"The same seeds fail with no bug put back:\n{control.stderr}")
    return 0 if all(seeds) and not control.returncode else 1


if __name__ == "__main__":
    sys.exit(main())
