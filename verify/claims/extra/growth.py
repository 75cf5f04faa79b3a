"""The lower bound on the objective's growth that the proofs of WWY's Theorems 4 and 5 share."""

from verify import Claim, Derivation, Mutant
from verify.claims.proofs import growth, instances
from verify.claims.wwy import lemma_17, lemma_19

claim = Claim(
    "extra.growth",
    "The growth bound",
    source="Beyond the papers",
    statement=r"""Let $d = \|D - D^*\|_F$ and $m = \max_j \mathbb{E}|\alpha_j|$. Then $c_\alpha \le m$, and
        $$L(D) - L(D^*) \ge \left(1 - b - \frac{m\,(\|D\|_2 + \|D^*\|_2)\,d}{c_\alpha}\right)
        |||D^{-1}D^*|||_\alpha - \frac{m\,d^2}{2}.$$ If $3\,\|D^*\|_2\,m\,d \le c_\alpha\,(1 - b)$, then
        $$L(D) - L(D^*) \ge \frac{c_\alpha\,(1 - b)}{\|D^*\|_2}\,d - 6\,m\,d^2.$$""",
    hypotheses=["Those of Theorem 4."],
    notes=[
        "The first bound is a step of the authors' proof of Theorem 5, set apart so that Theorem 4 can use "
        "it."
    ],
    terms={"second_order": 6},
    checks=[
        Derivation(
            "The proof",
            growth.prove_growth_bound,
            cites=[lemma_17.claim, lemma_19.corrected],
            draw=instances.DEFAULT,
        )
    ],
    mutants=[Mutant("no term of second order", second_order=0)],
)
