"""Learn atoms from 8×8 patches of a photograph, compare them with the DCT and FastICA, and certify them.

    pip install ".[examples]"
    python examples/image_patches.py atoms.png

Patches are compressible, not sparse: no basis gives them exact zeros. So the atoms can look right and code
well, and `certify` must still decline to call them the true dictionary.
"""

import math
import sys

import numpy as np
from matplotlib.figure import Figure
from scipy.fft import dct
from skimage.data import camera
from skimage.util import montage
from sklearn.feature_extraction.image import extract_patches_2d

from numerics import certify, dl_bcd, learn, objective
from numerics.peers import PEERS


def make_dct_basis(side):
    """Return the DCT's non-constant atoms in columns: an orthonormal basis of the zero-mean patches."""
    cosines = dct(np.eye(side), norm="ortho", axis=0)
    return np.kron(cosines, cosines)[1:].T


def draw_atoms(dictionaries, side, path):
    """Draw one panel for each dictionary, with each atom at full contrast."""
    figure = Figure(figsize=(2.6 * len(dictionaries), 2.9), layout="constrained")
    for axes, (title, D) in zip(figure.subplots(1, len(dictionaries)), dictionaries.items(), strict=True):
        tiles = (D / np.abs(D).max(axis=0)).T.reshape(-1, side, side)
        axes.imshow(montage(tiles, fill=1, padding_width=1), cmap="gray", vmin=-1, vmax=1)
        axes.set_title(title)
        axes.set_axis_off()
    figure.savefig(path, dpi=90)


def main(path="atoms.png", side=8, n=10_000):
    # Removing each patch's mean leaves side² - 1 dimensions, so work in coordinates of that subspace.
    basis = make_dct_basis(side)
    patches = extract_patches_2d(camera() / 255, (side, side), max_patches=2 * n, random_state=0)
    train, test = np.split(patches.reshape(2 * n, -1) @ basis, 2)

    learned = learn(train, rng=0).dictionary
    dictionaries = {
        "DCT": np.eye(side**2 - 1),
        "FastICA": PEERS["fastica"](train, rng=0),
        "learn": learned,
        "learn, then dl_bcd": dl_bcd(train, tau=math.inf, init=learned, tol=1e-3).dictionary,
    }
    print(f"{'l1 objective':<20}{'training':>10}{'other patches':>15}")
    for name, D in dictionaries.items():
        print(f"{name:<20}{objective(D, train):>10.4f}{objective(D, test):>15.4f}")
    draw_atoms({name: basis @ D for name, D in dictionaries.items()}, side, path)

    certificate = certify(learned, train, polish=True)
    print(f"\ncertify: {certificate.verdict}, identified: {certificate.identified}\n{certificate.reason}")


if __name__ == "__main__":
    main(*sys.argv[1:2])
