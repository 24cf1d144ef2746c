"""Public data sets, which are read in place from $BERTH_DATA and never copied here."""

import os
from pathlib import Path
from unittest import SkipTest


def data_path(relative: str, source: str) -> Path:
    """The file or directory under $BERTH_DATA. Without it the test skips, naming `source`."""
    root = os.environ.get("BERTH_DATA")
    if not root or not Path(root, relative).exists():
        raise SkipTest(f"needs $BERTH_DATA/{relative}, from {source}")
    return Path(root, relative)
