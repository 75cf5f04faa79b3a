"""The scikit-learn transformer follows that library's conventions, and is the only part that needs it."""

import math
import subprocess
import sys

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV
from sklearn.utils.estimator_checks import parametrize_with_checks

from numerics import DictionaryLearner, nmse
from numerics.problems import random_problem
from theory import SparseGaussian


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore::numerics.learning.fit.LearningWarning")  # their data are not sparse
@parametrize_with_checks([DictionaryLearner()])
def test_scikit_learn_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("random_state", [0, np.random.RandomState(0)])
def test_components_are_rows_and_codes_match_coefficients(random_state):
    problem = random_problem(SparseGaussian(6, 2), snr=math.inf, rng=0)
    learner = DictionaryLearner(random_state=random_state).fit(problem.X[:400])
    codes = learner.transform(problem.X[400:])
    assert nmse(learner.components_.T, problem.dictionary) < 1e-20
    np.testing.assert_allclose(np.sort(abs(codes)), np.sort(abs(problem.coefficients[400:])), atol=1e-10)
    np.testing.assert_allclose(learner.inverse_transform(codes), problem.X[400:], atol=1e-12)
    assert learner.get_feature_names_out()[-1] == "dictionarylearner5"


@pytest.mark.filterwarnings("ignore::numerics.learning.fit.LearningWarning")  # the surplus atoms are noise
def test_grid_search_selects_source_count_and_codes_denoise():
    rng = np.random.default_rng(0)
    clean = 7 + (rng.normal(size=(900, 3)) * (rng.random((900, 3)) < 0.3)) @ rng.normal(size=(3, 6))
    X = clean + 0.1 * rng.normal(size=clean.shape)
    search = GridSearchCV(DictionaryLearner(random_state=0), {"n_components": [2, 3, 5]}, cv=2).fit(X)
    assert search.best_estimator_.components_.shape == (3, 6)
    assert np.std(search.inverse_transform(search.transform(X)) - clean) < 0.06


def test_only_transformer_requires_scikit_learn():
    script = "import sys; sys.modules['sklearn'] = None; import numerics; numerics.learn; print('loaded')"
    result = subprocess.run(
        [sys.executable, "-c", f"{script}; numerics.DictionaryLearner"], capture_output=True, text=True
    )
    assert result.stdout == "loaded\n"
    assert f'"{sys.executable}" -m pip install "scikit-learn"' in result.stderr
