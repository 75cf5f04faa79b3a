"""The citations and notation of the two papers, and the names of their results."""

import re
from typing import NamedTuple


class Paper(NamedTuple):
    """A source of the built-in claims. `caveat` states the limitations of the text that was checked."""

    short: str
    authors: str
    title: str
    arxiv: str
    caveat: str = ""


PAPERS = (
    Paper(
        "WWY",
        "Wang, Wu and Yu",
        "Unique Sharp Local Minimum in ℓ₁-minimization Complete Dictionary Learning",
        "1902.08380",
    ),
    Paper(
        "WY",
        "Wu and Yu",
        "Local Identifiability of ℓ₁-minimization Dictionary Learning",
        "1505.04363",
        "Only an excerpt was checked. The norms in its Theorem 1 and its cheap bounds on the dual norms are "
        "reconstructed from its remarks. The constants in its order of sparsity, and the sizes in its phase "
        "diagram, are ours.",
    ),
)
FAMILY_TITLES = {"wwy": "Wang, Wu and Yu", "wy": "Wu and Yu (an excerpt)", "extra": "Beyond the papers"}
NOTATION = r"""Signals are $x = D^*\alpha$, for a $K \times K$ reference dictionary $D^*$ whose columns, the
    atoms, have length 1. The objective is $L(D) = \mathbb{E}\|D^{-1}x\|_1$, and $M = D^T D$. The number
    $b = |||B(\alpha, M^*)|||_\alpha^*$ is the dual norm of WWY's Theorem 4: $D^*$ is a sharp local minimum
    when $b < 1$. Under $SG(s)$ the coefficients $\alpha$ have $s$ standard Gaussian entries, and under
    $BG(p)$ each is present with probability $p$. Constant collinearity $\mu$ means that any two atoms have
    the inner product $\mu$."""

# The names that cannot be derived from the id.
_IRREGULAR_NAMES = {
    "wwy.appendix-a-values": "The values in Appendix A",
    "wwy.assumption-1": "The remark after Assumption I",
    "wwy.coherence": "The coherence condition",
    "wwy.corollary-6-limit": "The limit after Corollary 6",
    "wwy.corollary-6-remarks": "The remarks after Corollary 6",
    "wwy.corollary-7-remark": "The remark in Corollary 7",
    "wwy.global-counterexample": "The example of section 3.2",
    "wwy.lemma-16": "Lemma 16 parts 1–3",
    "wwy.lemma-16-4": "Lemma 16 part 4",
    "wwy.single-perturbation": "The single perturbation",
    "wy.gribonval-schnass": "WY on Gribonval and Schnass",
}


def is_paper_claim(claim_id: str) -> bool:
    return claim_id.partition(".")[0] in ("wwy", "wy")


def format_paper_claim_name(claim_id: str) -> str:
    """Return the name that its paper gives to a built-in claim.

    >>> list(map(format_paper_claim_name, ["wwy.lemma-6-6", "wwy.strong-convexity", "wy.theorem-1"]))
    ['Lemma 6.6', 'Strong convexity', 'WY Theorem 1']
    """
    paper, _, suffix = claim_id.partition(".")
    words = re.sub(r"(?<=\d)-(?=\d)", ".", suffix).replace("-", " ")
    if paper == "wy":
        return _IRREGULAR_NAMES.get(claim_id) or f"WY {words.capitalize() if words[-1:].isdigit() else words}"
    return _IRREGULAR_NAMES.get(claim_id) or words.capitalize()
