"""Claims that overlap in two threads leave the process-wide state unchanged."""

import pickle
import subprocess
import sys
import threading
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import matplotlib
import pytest
import threadpoolctl

from theory import WideBracketWarning
from theory.core.warning_filters import ignore_warnings, raise_warnings
from verify import Claim, Exact, run_claim
from verify.engine.checks.base import Check
from verify.report.figures import apply_style

TIMEOUT = 30


def get_blas_limits():
    """SCS, which cvxpy loads, has a single-threaded BLAS. Its limit is always 1."""
    pools = (pool for pool in threadpoolctl.threadpool_info() if pool.get("threading_layer") != "disabled")
    return {pool["num_threads"] for pool in pools if pool["user_api"] == "blas"}


@contextmanager
def run_paused_claim(observed_limits):
    """Keep a claim in the middle of its check, in another thread, until the block ends."""
    started, resumed = threading.Event(), threading.Event()

    class PausedCheck(Check):
        def run(self, context):
            started.set()
            assert resumed.wait(TIMEOUT)
            warnings.warn("wide", WideBracketWarning, stacklevel=1)
            observed_limits.update(get_blas_limits())
            return Exact("a", 0, "<", 1).run(context)

    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(run_claim, Claim("a", "a", checks=[PausedCheck("a")]))
        try:
            assert started.wait(TIMEOUT)
            yield
        finally:
            resumed.set()
    assert future.result().verdict == "pass"


@pytest.mark.filterwarnings("error")
def test_overlapping_claims_leave_stdout_filters_and_blas_limits_unchanged(capsys):
    stdout, filters, observed_limits = sys.stdout, list(warnings.filters), set()
    with threadpoolctl.threadpool_limits(2):
        threadpoolctl.OpenBLASController.clear_controlling_thread()
        with ExitStack() as first:
            first.enter_context(run_paused_claim(observed_limits))
            with run_paused_claim(observed_limits):
                print("from the main thread")
                with pytest.raises(WideBracketWarning):
                    warnings.warn("wide", WideBracketWarning, stacklevel=1)
                first.close()  # the first to start is the first to end
        assert (observed_limits, get_blas_limits()) == ({1}, {2})
    assert sys.stdout is stdout
    assert warnings.filters == filters
    assert capsys.readouterr().out == "from the main thread\n"


@pytest.mark.slow
def test_first_claim_of_a_process_adds_no_filter():
    script = """
import warnings
from verify import Claim, Inequality, Real, run_claim
check = Inequality("a", lambda x: 2 * x, "<=", lambda x: 1 + x**2, over={"x": Real(0, 3)})
filters = list(warnings.filters)
print(run_claim(Claim("a", "a", checks=[check])).verdict, warnings.filters == filters)
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "pass True\n"


def test_filter_added_by_another_thread_during_a_claim_is_kept():
    filters = list(warnings.filters)
    with run_paused_claim(set()):
        warnings.simplefilter("ignore", BytesWarning)
    assert warnings.filters == [("ignore", None, BytesWarning, None, 0), *filters]


@pytest.mark.filterwarnings("error")
def test_ignore_warnings_matches_category_and_message_only():
    with ignore_warnings(UserWarning, "Glyph"):
        warnings.warn("Glyph 1", UserWarning, stacklevel=1)
        for message, category in [("other", UserWarning), ("Glyph 1", FutureWarning)]:
            with pytest.raises(category):
                warnings.warn(message, category, stacklevel=1)


def test_raise_warnings_also_raises_a_warning_that_was_already_shown():
    def emit_warning():
        warnings.warn("Reached EOF", UserWarning, stacklevel=1)

    with warnings.catch_warnings(record=True, action="default") as shown:
        emit_warning()
        with raise_warnings(message="Reached"), pytest.raises(UserWarning):
            emit_warning()
    assert len(shown) == 1


def test_filters_can_be_sent_to_the_workers_of_scikit_learn():
    parallel = pytest.importorskip("sklearn.utils.parallel")
    with ignore_warnings(UserWarning):
        assert parallel.Parallel()(parallel.delayed(abs)(value) for value in (-1, -2)) == [1, 2]
        assert len(pickle.loads(pickle.dumps(warnings.filters))) == len(warnings.filters)


def test_drawing_in_several_threads_restores_the_matplotlib_settings():
    def get_font_size(size):
        with apply_style({"font.size": size}):
            threading.Event().wait(0.002)
            return matplotlib.rcParams["font.size"]

    before = matplotlib.rcParams["font.size"]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(get_font_size, range(20, 32))) == list(range(20, 32))
    assert matplotlib.rcParams["font.size"] == before
