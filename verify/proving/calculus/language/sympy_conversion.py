"""SymPy formulas as terms, so that one formula serves a claim's proof and its numerical checks."""

import functools
import operator
from collections.abc import Callable, Mapping

import sympy

from theory.core.errors import InputError
from verify.proving.calculus.language import constructors
from verify.proving.calculus.language.terms import ATOM, PRODUCT, SUM, Term, as_term

SYMPY_FUNCTIONS: dict[str, Callable[..., sympy.Expr]] = {
    "abs": sympy.Abs,
    "sign": sympy.sign,
    "min": sympy.Min,
    "max": sympy.Max,
    "floor": sympy.floor,
    "ceiling": sympy.ceiling,
    "exp": sympy.exp,
    "log": sympy.log,
    "gamma": sympy.gamma,
    "sin": sympy.sin,
    "cos": sympy.cos,
    "raise": sympy.Pow,
}
_ARITHMETIC_OPERATORS = {sympy.Add: operator.add, sympy.Mul: operator.mul, sympy.Pow: operator.pow}


def convert_formula(formula: sympy.Expr, terms_by_symbol: Mapping[str, Term]) -> Term:
    """Convert a SymPy formula to a term, with SymPy's LaTeX if every symbol is a scalar variable."""
    formula = sympy.sympify(formula)
    result = _convert_subexpression(formula, terms_by_symbol)
    terms = {symbol: terms_by_symbol[symbol.name] for symbol in formula.free_symbols}
    if any(x.axes or x.node.op == "number" for x in terms.values()):  # SymPy would print them as scalars
        return result
    latex = sympy.latex(formula, symbol_names={symbol: x.within(ATOM) for symbol, x in terms.items()})
    is_sum = formula.is_Add or formula.could_extract_minus_sign()
    binding = SUM if is_sum else ATOM if formula.is_Symbol or formula.is_Integer else PRODUCT
    return constructors.with_latex(latex, result, binding)


def _convert_subexpression(expression: sympy.Expr, terms_by_symbol: Mapping[str, Term]) -> Term:
    if expression.is_Symbol:
        if expression.name not in terms_by_symbol:
            raise InputError(f"the proof has no variable {expression.name}")
        return terms_by_symbol[expression.name]
    if expression.is_Number:
        return as_term(float(str(expression)) if expression.is_Float else str(expression))
    if expression is sympy.pi:
        return constructors.pi
    if expression.is_Pow and expression.exp.is_Rational and expression.exp.q == 2:
        radicand = _convert_subexpression(expression.base, terms_by_symbol)
        return constructors.sqrt(radicand) ** int(expression.exp.p)
    args = [_convert_subexpression(arg, terms_by_symbol) for arg in expression.args]
    if expression.func in _ARITHMETIC_OPERATORS:
        return functools.reduce(_ARITHMETIC_OPERATORS[expression.func], args)
    op = next((op for op, function in SYMPY_FUNCTIONS.items() if function is expression.func), None)
    if op is None or len(args) > 2:
        raise InputError(f"a derivation has no term for {expression.func.__name__}")
    name = op.title() if len(args) == 2 else op
    return abs(args[0]) if op == "abs" else as_term(getattr(constructors, name)(*args))
