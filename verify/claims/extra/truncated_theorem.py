"""WWY's Lemma 19 and Theorem 4 for the truncated objective, of which the paper has no theory."""

from sympy import symbols

from verify import Claim, Derivation, Mutant
from verify.claims.extra import growth
from verify.claims.proofs import curves, expansion, instances, truncation
from verify.claims.wwy import lemma_16, lemma_16_4, lemma_17

kappa, b_star = symbols("kappa b_star")
HYPOTHESES = [
    r"$\mathbb{E}\|\alpha\|_1 < \infty$, $\tau > 0$, and almost surely no $|\alpha_k|$ equals $\tau$."
]

first_order = Claim(
    "extra.truncation-expansion",
    "Lemma 19, truncated",
    source="Beyond the papers",
    statement=r"""Let $L_\tau(D) = \mathbb{E}\sum_k \min(|(D^{-1}x)_k|, \tau)$, $G = D^{-1}D^*$ and
        $$B_\tau[k, j] = \mathbb{E}\,\alpha_j\,\mathrm{sign}(\alpha_k)\,\mathbf{1}(|\alpha_k| < \tau)
        - M_{jk}\,\mathbb{E}|\alpha_j|\,\mathbf{1}(|\alpha_j| < \tau).$$ Then
        $L_\tau(D) = L_\tau(D^*) + |||G|||_\alpha + \mathrm{tr}(B_\tau^T G) + o(\|D - D^*\|_F)$.""",
    hypotheses=HYPOTHESES,
    terms={"sign_of_trace": 1},
    checks=[
        Derivation(
            "The proof", expansion.prove_truncated_expansion, cites=[lemma_16.claim], draw=instances.DEFAULT
        )
    ],
    mutants=[Mutant("the trace subtracted", sign_of_trace=-1)],
)

curve = Claim(
    "extra.truncation-first-order",
    "The truncated objective along a curve",
    source="Beyond the papers",
    statement=r"""Let $M^*[j,]\,A_j = 0$ for all $j$, and let $D$ be $D^*(I - A)$ with its columns scaled to
        length 1. As $A \to 0$,
        $$L_\tau(D) - L_\tau(D^*) \le |||A|||_\alpha + \mathrm{tr}(B_\tau^T A) + o(\|D - D^*\|_F).$$""",
    hypotheses=HYPOTHESES,
    terms={"sign_of_trace": 1},
    checks=[
        Derivation(
            "The proof",
            curves.prove_truncated_curve_bound,
            cites=[lemma_16_4.corrected, first_order],
            draw=instances.SMALL_TANGENTS,
        )
    ],
    mutants=[Mutant("the trace subtracted", sign_of_trace=-1)],
)

theorem = Claim(
    "extra.truncation-theorem",
    "Theorem 4, truncated",
    source="Beyond the papers",
    statement=r"""Let $b_\tau = |||B_\tau|||_\alpha^*$ at $M^*$. The reference is a sharp local minimum of
        $L_\tau$ if and only if $b_\tau < 1$, and then its sharpness is at least $c_\alpha\,(1 -
        b_\tau)/\|D^*\|_2$. If $b_\tau > 1$, it is not a local minimum.""",
    hypotheses=[*HYPOTHESES, "Assumption I."],
    terms={"threshold": 1},
    checks=[
        Derivation(
            "The proof",
            truncation.prove_truncated_theorem_4,
            cites=[growth.claim, lemma_17.claim, first_order, curve],
            draw=instances.DEFAULT,
        )
    ],
    mutants=[Mutant("the converse from 0.9", threshold=0.9)],
)

factor = Claim(
    "extra.truncation-factor",
    "Truncation multiplies b by a known factor",
    source="Beyond the papers",
    statement=r"""Let $\mathbb{E}|\alpha_j|\,\mathbf{1}(|\alpha_j| < \tau) = \kappa\,\mathbb{E}|\alpha_j|$ for
        every $j$. Then $b_\tau = \kappa\,b$ for every dictionary.""",
    hypotheses=[
        "Assumption I.",
        r"For $j \ne k$, $\alpha_j\,\mathrm{sign}(\alpha_k)$ has mean zero, also on the event "
        r"$|\alpha_k| < \tau$. That holds for independent symmetric amplitudes.",
    ],
    terms={"truncated_b": kappa * b_star},
    checks=[Derivation("The proof", truncation.prove_truncation_factor, draw=instances.SYMMETRIC)],
    mutants=[Mutant("the factor squared", truncated_b=kappa**2 * b_star)],
)
