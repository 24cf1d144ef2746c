"""What the page shows, and getting about in it."""

from tests.support import card_uuid, node, pod, run_berth, wait_until
from tests.support.berth import ROOT
from tests.support.queues import queue, queued, queues

DEMO = ROOT / "examples" / "demo"
TILES = "#map .tile .name"
WAITING = "#waiting .name"

# For each card, its class and the percent of its height that each share is drawn with.
DRAWN = """[...e.querySelectorAll('.card')].map(card => [card.classList[1],
    ...[...card.children].map(s => Math.round(20 * s.offsetHeight / card.offsetHeight) * 5)])"""


def holder(name, namespace, where, card, **asks):
    grant = {"container": "main", "uuid": card_uuid(where, card)}
    return pod(name, namespace=namespace, node=where, allocation=[grant], **asks)


def test_the_map_agrees_with_the_input(files, visit):
    page = visit(
        files.serve(
            [
                node("a", gpus=4, unhealthy=[3]),
                node("b", gpus=2, cpu=4),
                node("c", gpus=2, inventory=False, unschedulable=True),
                node("no-gpu"),
                holder("whole", "red", "a", 0, gpus=1, cpu=2),
                holder("half", "red", "a", 1, gpumem_percentage=50, cpu=2),
                holder("quarter", "blue", "a", 1, gpumem_percentage=25, cpu=2),
                holder("greedy", "blue", "b", 0, gpus=1, cpu=4),
            ]
        )
    )
    assert page.texts(TILES) == ["a", "b", "c"]
    a, b, c = page.each(".tile", DRAWN)
    assert [a[0], sorted(a[1][1:]), *a[2:]] == [["full", 100], [25, 50], ["idle"], ["out"]]
    assert (b, c) == ([["full", 100], ["stranded"]], [["out"], ["out"]])
    assert page.texts(".figure") == [
        "Held 2.75 of 8 cards, 34%",
        "Idle 1 13%",
        "Spare 0.25 3%",
        "Stranded 1 13%",
        "Out of service 3 38%",
        "Asked for 0 by 0 pods",
    ]

    look = "[e.innerText, getComputedStyle(e).backgroundColor]"
    blue, red = page.each(".chip .badge", look)
    assert (blue[0], red[0]) == ("Bl", "Re") and blue[1] != red[1]
    assert page.each(".full .share", look) == [red, blue]

    page.press("n", "RIGHT")
    label = "b, NVIDIA A100-SXM4-40GB, short of CPU. 1 card: blue 100%; 1 card: stranded"
    assert page.focus() == ("option", label)
    page.click(".tile")
    page.wait_text("#panel", "red/half 20 GiB")
    assert "unhealthy, out of service" in page.texts(".holdings li")[3]


def test_a_why_opens_by_keyboard_alone(demo):
    [why] = run_berth("why", "pod/finetune", "-n", "language", "-f", DEMO, "-o", "json").json()[
        "pods"
    ]
    assert why["fixes"]
    stops = []
    while not stops or "language/finetune" not in stops[-1][1]:
        is_in_list = stops and "/" in stops[-1][1]
        demo.press("DOWN" if is_in_list else "TAB")
        stops.append(demo.focus())
        assert len(stops) < 30 and all(stops[-1]), stops
        assert "solid" in demo.each(":focus, :focus .current", "getComputedStyle(e).outlineStyle")

    demo.press("ENTER")
    assert demo.focus() == ("heading", "language/finetune")
    demo.wait_text("#panel", why["message"])
    assert demo.each("#panel pre", "e.textContent") == [
        "\n".join(f["commands"]) for f in why["fixes"]
    ]
    assert all(reason in demo.text("#panel") for reason in why["blockers"][0]["reasons"])

    demo.press("TAB", "TAB", "ENTER")
    assert demo.focus() == ("heading", why["fixes"][0]["node"])
    demo.press("ESCAPE")
    assert (demo.text("#panel"), demo.focus()) == ("", stops[-1])


def test_a_command_is_copied(demo):
    demo.command(
        "Browser.grantPermissions", permissions=["clipboardReadWrite", "clipboardSanitizedWrite"]
    )
    demo.click('[data-key="vision/segment"]')
    demo.wait_text("#panel", "Copy")
    demo.click(".commands button")
    demo.wait_text("#panel", "Copied")
    copied = demo.run("return navigator.clipboard.readText()")
    assert "kubectl" in copied and copied == demo.each("#panel pre", "e.textContent")[0]


def test_findings_and_rollouts(demo):
    findings = run_berth("doctor", "-f", DEMO, "-o", "json").json()["findings"]
    assert demo.texts("#findings p") == [finding["summary"] for finding in findings]
    demo.press("f", "ENTER")
    assert "\n".join(demo.each("#panel pre", "e.innerText")).split("\n") == findings[0]["commands"]
    assert all(line in demo.text("#panel") for line in findings[0]["evidence"])
    demo.press("ESCAPE")
    assert demo.text("#rollouts") == "serving/chat Deployment Progressing 2 of 3 updated, 3 ready"


def test_the_queue_tree_folds_and_filters(files, visit):
    tree = queues(queue("lab", queue("a", guaranteed=2), queue("b"), most=3), queue("web"))
    pods = [
        queued(pod("p", gpus=2, node="n1"), "lab.a"),
        queued(pod("q", gpus=1, node="n2"), "web"),
    ]
    pods += [queued(pod("r", gpus=4), "lab.b"), queued(pod("s", gpus=4), "web")]
    page = visit(
        files.serve([tree, *(node(n, gpus=2, inventory=False) for n in ("n1", "n2")), *pods])
    )
    page.press("q", "DOWN", "DOWN")
    assert page.focus() == ("treeitem", "a, held 2, guaranteed 2")
    page.press("LEFT")
    assert page.focus() == ("treeitem", "lab, held 2, max 3, pods waiting 1")
    page.press("LEFT", "ENTER")
    assert page.texts("#queues .name") == ["root", "lab", "web"]
    assert (page.texts(TILES), page.texts(WAITING)) == (["n1"], ["default/r"])


def test_filters(demo):
    def shows(*names):
        wait_until(lambda: demo.texts(TILES) == list(names), f"the map to have only {names}")
        demo.press("ESCAPE")
        assert len(demo.texts(TILES)) == 11

    demo.press("s")
    shows("a100-1", "l4-1")
    demo.press("i")
    shows("a100-2", "a100-3", "h100-2", "l4-2", "mi300-1", "t4-1", "t4-2")
    demo.click('#model [value="NVIDIA L4"]')
    shows("l4-1", "l4-2", "l4-3")
    demo.click('.chip[data-key="root.research.language"]')
    assert demo.texts(WAITING) == ["language/finetune"]
    shows("h100-1", "h100-2", "mi300-1")
    demo.press("/", "Tokenizer")
    shows("a100-2")
    demo.press("tesla")
    shows("t4-1", "t4-2")
    demo.press("nowhere")
    demo.wait_text("#map-note", "No node matches.")


def test_a_reload_keeps_the_view_and_the_address_has_no_token(demo):
    demo.press("s", "n", "ENTER")
    assert demo.run("return location.hash") == "#state=stranded&open=node%3Aa100-1"
    demo.reload()
    demo.wait_text("#panel", "vision/augment")
    assert demo.texts(TILES) == ["a100-1", "l4-1"]


def test_a_cluster_without_gpus(files, visit):
    page = visit(files.serve([node("a")]))
    page.wait_text("#findings-note", "Nothing")
    assert page.texts(".note")[:4] == [
        "Of 1 node, none offers a GPU.",
        "No pod is waiting for a node.",
        "Nothing is wrong in what could be read. What could not be read",
        "No rollout is under way.",
    ]
    assert "NaN" not in page.text("body")


def test_a_large_cluster_keeps_few_elements_and_can_be_searched(files, visit):
    nodes = [node(f"n{i:04}", gpus=8, inventory=False) for i in range(5000)]
    needle = pod("needle", namespace="hay", gpus=3, node="n4321")
    waiting = [pod(f"w{i:04}", namespace=f"t{i % 40}", gpus=1) for i in range(10_000)]
    page = visit(files.serve([*nodes, needle, *waiting]))
    assert (page.text("#map-count"), page.text("#waiting-count")) == (
        "5,000 with GPUs",
        "10,000 pods",
    )

    def elements():
        return page.run("return document.querySelectorAll('*').length")

    assert elements() < 4000
    page.press("n", "END")
    assert page.focus()[1].startswith("n4999")
    page.click("#minimap")
    wait_until(lambda: "n2500" in page.texts(TILES))
    assert elements() < 4000

    page.press("/", "needle")
    wait_until(lambda: page.texts(TILES) == ["n4321"])
    page.press("ESCAPE", "w9999")
    wait_until(lambda: page.texts(WAITING) == ["t39/w9999"])
    page.press("ENTER", "ENTER")
    page.wait_text("#panel", "It fits on 5,000 nodes.")
    assert elements() < 4000


def test_pods_beyond_the_list_are_counted_and_can_be_found(files, visit):
    unlike = [pod(f"w{i:03}", gpus=2, cpu=f"{i + 1}m") for i in range(600)]
    page = visit(files.serve([node("a", gpus=1), *unlike]))
    assert page.text("#waiting-note").startswith("100 less urgent pods not listed")
    assert len(page.texts(WAITING)) < 20
    page.press("w", "END")
    assert page.focus()[1].startswith("default/w499")
    page.press("/", "w599")
    wait_until(lambda: page.texts(WAITING) == ["default/w599"])
