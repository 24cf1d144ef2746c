"""The page follows its source, keeps the user's place, and says when it is behind."""

from tests.support import ControlPlane, node, pod, wait_until
from tests.support.ui import Ui

TILES = "#map .tile .name"
# The browser logs each request that fails.
NOT_FOUND, NO_ANSWER = "status of 404", "net::ERR_"


def counted(name):
    return node(name, gpus=2, inventory=False)


def test_an_update_keeps_focus_scroll_selection_and_panel(files, visit, expected_complaints):
    nodes = [counted(f"n{i:03}") for i in range(400)]
    stuck = pod("big", gpus=3)
    page = visit(files.serve([*nodes, stuck]))
    page.press("w", "ENTER")
    page.wait_text("#panel", "0/400 nodes")
    page.press("n", "PAGE_DOWN", "PAGE_DOWN")
    page.run("getSelection().selectAllChildren(document.querySelector('#panel pre'))")

    def place():
        top = page.each(".tile.current", "Math.round(e.getBoundingClientRect().top)")
        return page.focus(), top, page.run("return String(getSelection())")

    before = place()
    assert page.run("return document.getElementById('map').scrollTop") > 0 and "limits" in before[2]
    across = int(page.each("#map .sheet", "e.style.getPropertyValue('--columns')")[0])
    ahead = [counted(f"z{i}") for i in range(3)] + [counted(f"m{i}") for i in range(3 * across)]
    files.write([*ahead, *nodes, stuck])
    page.wait_text("#panel", f"0/{400 + len(ahead)} nodes")
    page.wait_text("#map-count", f"{400 + len(ahead)} with GPUs")
    assert place() == before

    expected_complaints.append(NOT_FOUND)
    files.write([counted("only")])
    page.wait_text("#panel", "This pod no longer waits")
    wait_until(lambda: page.focus()[1].startswith("only"))


def test_a_team_keeps_its_colour_when_another_comes(files, visit):
    def colours():
        return dict(
            page.each(".chip", "[e.dataset.key, getComputedStyle(e.firstChild).backgroundColor]")
        )

    objects = [counted("n"), pod("p", namespace="old", gpus=1, node="n")]
    page = visit(files.serve(objects))
    before = colours()["old"]
    files.write([*objects, pod("p", namespace="new", gpus=1, node="n")])
    page.wait_text("#teams", "new")
    assert colours()["old"] == before != colours()["new"]


def test_a_broken_file_makes_it_stale_until_mended(files, visit):
    page = visit(files.serve([counted("a")]))
    assert (page.text("#link"), page.text("#alarm")) == ("Watching files", "")
    files.write('{"kind": ')
    page.wait_text("#alarm", "cluster.json")
    assert (page.text("#link"), page.texts(TILES)) == ("Stale", ["a"])
    files.write([counted("b")])
    page.wait_text("#link", "Watching files")
    assert (page.text("#alarm"), page.texts(TILES)) == ("", ["b"])


def test_a_restarted_berth_needs_its_new_token(files, visit, expected_complaints):
    expected_complaints += [NO_ANSWER, "status of 401"]
    first = files.serve([counted("a")])
    page = visit(first)
    first.stop()
    page.wait_text("#alarm", "berth does not answer")
    assert (page.text("#link"), page.texts(TILES)) == ("Disconnected", ["a"])

    second = files.serve([counted("b")], "--listen", first.address)
    page.wait_text("#alarm", "token")
    page.go(second.url)  # differs only in its fragment, so the page is not loaded again
    page.wait_text("#link", "Watching files")
    assert page.texts(TILES) == ["b"]


def test_it_follows_an_api_server(servers, visit):
    cluster = servers.enter_context(ControlPlane())
    page = visit(servers.enter_context(Ui("--kubeconfig", cluster.kubeconfig)))
    assert page.text("#link") == "Live"
    assert page.text("#map-note") == "There are no nodes."
    page.wait_text("#findings-note", "Doctor finds no fault.")

    cluster.api.create_all([counted("a"), pod("train", gpus=1)])
    page.wait_text("#waiting", "default/train")
    cluster.api.bind("train", "a")
    page.wait_text("#held", "Held 1 of 2 cards")
    assert page.text("#waiting") == ""

    cluster.stop_apiserver()
    page.wait_text("#alarm", "The cluster cannot be reached")
    assert (page.text("#link"), page.texts(TILES)) == ("Stale", ["a"])
