from contextlib import closing

import pytest

from tests.support.cuda import FakeContainer


@pytest.fixture
def container():
    """1 GiB of the first of three fake cards."""
    with closing(FakeContainer(CUDA_DEVICE_MEMORY_LIMIT_0="1024m")) as made:
        yield made
