from functools import partial

import pytest


@pytest.fixture
def start_cluster(tmp_path):
    """A function that starts a Dask cluster of processes on the loopback interface."""
    return partial(
        pytest.importorskip("distributed").LocalCluster,
        processes=True,
        host="127.0.0.1",
        dashboard_address=None,
        # Without this the scheduler's status pages listen on every interface.
        scheduler_kwargs={"dashboard": False, "dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path / "dask",
    )
