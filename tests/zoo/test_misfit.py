import numpy as np
import pytest
from support import paper_study

from zoo.identity import fingerprint
from zoo.misfit.light import check_fit
from zoo.model import Model, ModelSpec
from zoo.predictive import Predictive
from zoo.pretrained import shipped
from zoo.streams import generator
from zoo.training.examples import Pairs

CASES = 200


@pytest.fixture(scope="module")
def verdicts():
    """In the full view, on nonlinear data."""
    study = paper_study("full")
    error = Model.load(shipped()[fingerprint(ModelSpec("error").identity(study))]).error_factor
    predictive = Predictive(study.problem.with_error(error), lambda: study.prior.moments)
    data = Pairs.draw(study, CASES, "test", nonlinear=True).data(study.problem, generator("test"))
    kinds = {
        "ordinary": data,
        "flipped": data * np.repeat([1, -1], 400),
        "reversed": data.reshape(-1, 2, 20, 20)[..., ::-1].reshape(CASES, -1),
        "noisy": data + np.sqrt(99) * study.noise.sample(CASES, generator("more")),
    }
    found = check_fit(
        study, predictive, np.vstack(list(kinds.values())), phases=True, nonlinear=True
    )
    return {kind: found[i * CASES :][:CASES] for i, kind in enumerate(kinds)}


def test_ordinary_cases_are_rarely_flagged(verdicts):
    assert np.mean([verdict.ratio > 1 for verdict in verdicts["ordinary"]]) <= 0.05


@pytest.mark.parametrize("fault", ["flipped", "reversed", "noisy"])
def test_faults_are_flagged(verdicts, fault):
    # The few that pass have hardly any signal to get wrong.
    assert np.mean([verdict.ratio > 1 for verdict in verdicts[fault]]) >= 0.93


def test_a_flipped_sign_is_named(verdicts):
    assert (
        np.mean(["sign flipped" in " ".join(verdict.reasons) for verdict in verdicts["flipped"]])
        > 0.9
    )
