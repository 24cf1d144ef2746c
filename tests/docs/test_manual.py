"""The reader of the manual, since what it overlooks goes untested."""

import pytest

from tests.docs.manual import anchors, commands, is_shown_by, links

PAGE = """\
# `berth x`: a page

    A=1 one | two 'a | b'    # a comment
    three \\
      four

Run `kubectl get
pods`, but not `kubectl`, `a b` or `[c](d.md)`. See [e](e.md#f) and [g](https://example.com).

    $ five
    # no heading

      six
    $ seven

```yaml
eight: `make nine`
```

```sh
ten
```

    {"eleven": []}

## Twice
## Twice
"""


def test_commands_are_found_wherever_they_stand():
    found = commands(PAGE)
    assert [(each.line, each.text, each.shown) for each in found] == [
        (1, "berth x", []),
        (3, "A=1 one | two 'a | b'", []),
        (4, "three four", []),
        (7, "kubectl get pods", []),
        (10, "five", ["# no heading", "", "  six"]),
        (14, "seven", []),
        (21, "ten", []),
    ]
    assert found[1].stages() == [["one"], ["two", "a | b"]]


def test_links_and_anchors():
    assert links(PAGE) == ["e.md#f"]
    assert anchors(PAGE) == {"berth-x-a-page", "twice", "twice-1"}


@pytest.mark.parametrize(
    ("shown", "is_so"),
    [
        (["a b", "", "c"], True),
        (["a ...", "  ..."], True),
        (["...", "c"], True),
        (["a b"], False),
        (["c"], False),
        (["a", "..."], False),
        (["a.b", "..."], False),
        (["...", "c", "...", "a b"], False),
    ],
)
def test_output_matches_only_with_its_gaps_marked(shown, is_so):
    assert is_shown_by(shown, "a b \n\nc\n") == is_so
