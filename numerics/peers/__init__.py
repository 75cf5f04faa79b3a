"""Other dictionary learners, with one signature: `PEERS[name](X, s=s, rng=rng)` returns unit atoms.

>>> from numerics.peers import PEERS
>>> sorted(PEERS)
['em-big-amp', 'er-spud', 'fastica', 'k-svd', 'picard', 'spams']
"""

from numerics.peers.big_amp import run_em_big_amp
from numerics.peers.er_spud import run_er_spud
from numerics.peers.k_svd import run_k_svd
from numerics.peers.packages import run_fastica, run_picard, run_spams
from numerics.peers.peer import Peer

__all__ = ["PEERS", "Peer"]

PEERS = {
    "picard": Peer("Picard", run_picard, module="picard"),
    "fastica": Peer("FastICA", run_fastica, module="sklearn"),
    "spams": Peer("SPAMS", run_spams, module="spams"),
    "k-svd": Peer("K-SVD", run_k_svd, needs_sparsity=True),
    "er-spud": Peer("ER-SpUD(proj)", run_er_spud),
    "em-big-amp": Peer("EM-BiG-AMP", run_em_big_amp),
}
