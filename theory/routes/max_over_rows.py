"""The largest dual norm among rows, by branch and bound: only rows that cannot be pruned are solved."""

from dataclasses import replace

import numpy as np

from theory.core.accuracy import Request
from theory.core.arrays import Array, Expr, Floats, Indices
from theory.core.bracket import Bracket, Guarantee
from theory.core.errors import InputError
from theory.core.ordering import find_max_index
from theory.core.progress import report_stage
from theory.core.validation import EPS
from theory.routes.closed_forms import Form, can_match_dual_form, evaluate_form, match_dual_form
from theory.routes.row_bounds import bound_by_majorization, compute_majorant, compute_upper_bounds
from theory.routes.rows import Rows, compute_unit_scale
from theory.routes.selection import Route
from theory.row_norms.base import Solution, StoppingRule

TIE_TOLERANCE = 1e-11
"""Rows whose bounds are within this relative distance of the best lower bound are tried for a closed form."""
MAX_BATCH_ROWS = 1000
COARSE_RTOL = 0.01
"""The relative width of the first sweep over the rows."""
MIN_GROUP_SIZE = 4


class _Search:
    """Upper bounds on every row, and the best lower bound with its row and maximiser."""

    def __init__(self, rows: Rows, request: Request, input_error: float) -> None:
        self.rows, self.request, self.input_error = rows, request, input_error
        row_count, m = rows.Z.shape
        self.best, self.best_row = Solution(0.0, np.inf, np.eye(1, m)[0]), 0
        self.uppers: Array = np.full(row_count, np.inf)
        if row_count > 1 and request.method in ("auto", "quadrature"):  # the other routes stay independent
            if request.uses_balls:
                from theory.routes.ball_bounds import bound_rows

                with rows.set_precision(request):
                    self.uppers = bound_rows(rows, np.arange(row_count))
            else:
                self.uppers = compute_upper_bounds(rows, rows.Z)

    def _update_uppers(self, y: Floats, upper: float, indices: Indices) -> None:
        """Tighten the bounds on the rows `indices`, given dual(y) <= upper."""
        if len(indices) and y.any():
            bounds = bound_by_majorization(self.rows, y, upper, indices)
            self.uppers[indices] = np.minimum(self.uppers[indices], bounds)

    def _prune_group(self, group: Indices, incumbent: float) -> None:
        """Try to bound all rows of `group` by `incumbent`, by solving one row that majorises them all.

        `group` is sorted by upper bound, and is bisected if it cannot be pruned.
        """
        if len(group := group[self.uppers[group] > incumbent]) < MIN_GROUP_SIZE:
            return
        y = compute_majorant(self.rows, group)
        scale = compute_unit_scale(y)
        stopping = StoppingRule(0.02, 0.94 * incumbent * scale, incumbent * scale)  # slack for unequal means
        self._update_uppers(y, self.rows.get_law(0).norm.solve_dual(y * scale, stopping).upper / scale, group)
        for half in np.array_split(group[self.uppers[group] > incumbent], 2):
            self._prune_group(half, incumbent)

    def _run_sweep(self, route: Route, stopping: StoppingRule, *, prune_groups: bool) -> None:
        """Solve rows in decreasing order of their bounds, until the remaining rows are pruned."""
        rows, pending = self.rows, np.ones(len(self.uppers), dtype=bool)
        while pending.any():
            float_uppers = self.uppers.astype(float)
            k = int(np.where(pending, float_uppers, -1).argmax())
            if not pending.all() and stopping.should_stop(self.best.lower, self.uppers[k]):
                break
            report_stage(f"solved {len(pending) - pending.sum()} of at most {len(pending)} rows")
            incumbent = max(self.best.lower, stopping.incumbent)
            solution = route.solve_dual(k, StoppingRule(stopping.rtol * 0.8, incumbent, stopping.threshold))
            if solution.lower > self.best.lower:
                self.best, self.best_row = solution, k
            self.uppers[k], pending[k] = min(self.uppers[k], solution.upper), False
            incumbent = max(float(self.best.lower), stopping.incumbent)
            if self.request.uses_balls or self.request.method == "cone":
                duplicates = rows.group_equivalent([k, *np.flatnonzero(pending)])[0]
                self.uppers[duplicates], pending[duplicates] = self.uppers[k], False
            elif rows.exchangeable and incumbent < stopping.threshold:
                others = np.flatnonzero(pending & (float_uppers > incumbent))
                self._update_uppers(rows.Z[k], self.uppers[k], others)
                if prune_groups and incumbent:
                    group = others[np.argsort(self.uppers[others])]
                    self._prune_group(group, incumbent * (1 + stopping.rtol / 2))
                    prune_groups = False

    def solve_rows(self, route: Route) -> None:
        rows, request, rtol = self.rows, self.request, self.request.rtol
        stopping = StoppingRule(rtol)
        if threshold := request.threshold:
            stopping = StoppingRule(rtol, threshold * (1 - 10 * rtol), threshold * (1 + 10 * rtol))
        self.uppers = self.uppers.astype(object if request.uses_balls else float)
        # Where the initial bounds are loose, a coarse sweep finds the few rows that need full accuracy.
        can_prune = request.method != "cone" and int(rows.Z.any(axis=1).sum()) > 1
        are_bounds_loose = can_prune and not rows.get_law(0).norm.is_concave
        if are_bounds_loose and rtol < COARSE_RTOL:
            self._run_sweep(route, replace(stopping, rtol=COARSE_RTOL), prune_groups=True)
            if stopping.should_stop(self.best.lower, max(self.uppers)):
                return
        self._run_sweep(route, stopping, prune_groups=are_bounds_loose and rtol >= COARSE_RTOL)

    def find_closed_form(self, lower: float, guarantee: str) -> tuple[Bracket, int] | None:
        """Return the closed form of the largest row, if every row that could reach `lower` has one.

        It is exact if balls exclude the other rows. Otherwise it has the `guarantee` of the bounds that did.
        """
        rows, request, uppers = self.rows, self.request, self.uppers.astype(float)
        is_candidate = uppers + 2 * self.input_error >= min(lower, uppers.max()) * (1 - TIE_TOLERANCE)
        candidates, allow_long = np.flatnonzero(is_candidate), rows.is_exact or request.prefers_exact

        def match_form(k: int) -> Form | None:
            return match_dual_form(rows.get_law(k), rows.Z[k], allow_long=allow_long)

        if not match_form(int(candidates[0])):  # avoids the cost of grouping
            return None
        forms = {k: match_form(k) for k, *_ in rows.group_equivalent(candidates)}
        if not all(forms.values()):
            return None
        solutions = {k: evaluate_form(form, rows.get_exact_row(k)) for k, form in forms.items() if form}
        if None in solutions.values():
            return None
        if (index := find_max_index([value for value, _ in solutions.values()])) is None:
            return None
        k = list(solutions)[index]
        result, others = rows.model.closed_form(request, *solutions[k]), np.flatnonzero(~is_candidate)
        # Balls cost far more than floats, so they are used only if an exact result was requested.
        if not len(others) or (allow_long and self._prove_upper_bound(solutions[k][0], others)):
            return result, k
        if request.uses_balls:
            return None
        return replace(result, guarantee=Guarantee.weakest(result.guarantee, guarantee)), k

    def _prove_upper_bound(self, value: Expr, indices: Indices) -> bool:
        """Return whether ball arithmetic proves that no row in `indices` has a dual norm above `value`."""
        from theory.core.balls import to_ball
        from theory.routes.ball_bounds import bound_rows

        with self.request.set_precision(always=True):
            uppers = self.uppers[indices] if self.request.uses_balls else bound_rows(self.rows, indices)
            return bool(to_ball(value) >= max(uppers))


def _make_bracket(route: Route, solution: Solution, input_error: float) -> Bracket:
    lower, upper, witness = solution
    if not route.request.uses_balls:
        lower, upper = max(lower * (1 - 4 * EPS) - input_error, 0.0), upper * (1 + 4 * EPS) + input_error
    return route.request.make_bracket(lower, upper, route.method, route.guarantee, witness)


def solve_max_dual(
    rows: Rows, request: Request, input_error: float = 0.0, *, try_exact: bool = True
) -> tuple[Bracket, int]:
    """Return the largest dual norm of the rows, with its maximiser as the witness, and its row index.

    `input_error` bounds the change in any dual norm from errors in the floats Z. Pass `try_exact=False` if
    the exact rows have errors too, so that closed forms would not help.
    """
    if not np.isfinite(rows.Z).all():
        k = int(np.isinf(rows.Z).any(axis=1).argmax())
        witness = np.sign(rows.Z[k]) * np.isinf(rows.Z[k])
        if rows.model.absence.all():
            raise InputError("the dual norm is too large for floating point; scale the matrix down")
        return request.make_bracket(np.inf, np.inf, "closed_form", Guarantee.FLOATING_POINT, witness), k
    search = _Search(rows, request, input_error)
    if try_exact := request.method == "closed_form" or (request.method == "auto" and try_exact):
        lower = max((np.abs(z) / rows.get_law(k).norm.unit_values).max() for k, z in enumerate(rows.Z))
        if result := search.find_closed_form(lower, Guarantee.FLOATING_POINT):
            return result
    route = Route(rows, request)
    with rows.set_precision(request):
        search.solve_rows(route)
        lower, best = float(search.best.lower), search.best._replace(upper=max(search.uppers))
        if try_exact and len(rows.Z) > 1 and (result := search.find_closed_form(lower, route.guarantee)):
            return result
        return _make_bracket(route, best, input_error), search.best_row


def solve_all_duals(
    rows: Rows, request: Request, input_error: float = 0.0, *, try_exact: bool = True
) -> list[Bracket]:
    """Return the dual norm of every row. Rows that need the same floating-point solver are batched."""
    is_batched = np.zeros(row_count := len(rows.Z), dtype=bool)
    if rows.exchangeable and request.method in ("auto", "quadrature") and not request.uses_balls:
        is_batched[:] = np.isfinite(rows.Z).all(axis=1) & rows.Z.any(axis=1)
        if try_exact and request.method == "auto":
            is_batched[is_batched] = ~can_match_dual_form(rows.get_law(0), rows.Z[is_batched])
    results: dict[int, Bracket] = {}
    for group in rows.group_equivalent(np.flatnonzero(~is_batched)):
        report_stage(f"solved {len(results)} of {row_count} rows")
        result = solve_max_dual(rows.select_rows(group[:1]), request, input_error, try_exact=try_exact)[0]
        results.update({k: _permute_witness(result, rows.codes, group[0], k) for k in group})
    if is_batched.any():
        route, stopping = Route(rows, request), StoppingRule(request.rtol * 0.8)
        size = MAX_BATCH_ROWS if rows.get_law(0).norm.is_concave else 1  # only that solver is vectorised
        for batch in np.array_split(np.flatnonzero(is_batched), -(-is_batched.sum() // size)):
            report_stage(f"solved {len(results)} of {row_count} rows")
            for k, solution in zip(batch.tolist(), route.solve_duals(batch, stopping), strict=True):
                results[k] = _make_bracket(route, solution, input_error)
    return [results[k] for k in range(row_count)]


def _permute_witness(result: Bracket, codes: Array, source_row: int, target_row: int) -> Bracket:
    """Adapt the `result` of `source_row` to `target_row`, which has the same entries in another order."""
    if target_row == source_row or result.witness is None:
        return result
    witness = np.empty_like(result.witness)
    source_order, target_order = np.argsort(codes[[source_row, target_row]], kind="stable")
    witness[target_order] = result.witness[source_order]
    return replace(result, witness=witness)
