import json
from dataclasses import replace

import numpy as np
import pytest
import torch
from support import CPU, TINY_RECIPE, small_study

from zoo.denoisers import trained
from zoo.identity import differences
from zoo.model import DESCRIPTION, WEIGHTS, DamagedModel, Model, ModelSpec
from zoo.recipe import RECIPES, Recipe
from zoo.studies.discs import DiscRanges
from zoo.training import loop
from zoo.training.examples import Pairs
from zoo.types import InputError

STUDY = small_study()
SPEC = ModelSpec("ucos", Recipe(**TINY_RECIPE))


@pytest.mark.parametrize(
    "recipe",
    [
        Recipe(width=16, images=3200),
        Recipe(network="unet", width=16, images=3200),
        Recipe(network="unrolled-fno", width=16, images=1600),
        Recipe(width=16, images=3200, schedule="ve"),
        Recipe(width=16, images=3200, schedule="vp"),
        replace(RECIPES["paper"], width=8, images=2560, pairs=640, learning_rate=0.005),
    ],
    ids=["fno", "unet", "unrolled", "ve", "vp", "paper"],
)
def test_training_lowers_the_held_out_loss(recipe, monkeypatch):
    monkeypatch.setattr(loop, "REPORTS", 20)
    rows = []
    loop.train(ModelSpec("ucos", recipe), small_study(16), CPU, report=rows.append)
    assert rows[-1]["validation_loss"] < 0.95 * rows[0]["validation_loss"]


def test_a_stopped_training_ends_with_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "CHECKPOINT_SECONDS", 0)
    spec, rows = replace(SPEC, trained_on="nonlinear"), []

    def stop(row):
        if row["images"] > 300:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        loop.train(spec, STUDY, CPU, tmp_path, stop)
    steps, step = [], loop.Trainer.step
    monkeypatch.setattr(loop.Trainer, "step", lambda self, i: steps.append(i) or step(self, i))
    resumed = loop.train(spec, STUDY, CPU, tmp_path, rows.append)
    assert steps[0] == 9
    assert [row["images"] for row in rows] == list(range(32, 641, 32))
    whole = loop.train(spec, STUDY, CPU)
    torch.testing.assert_close(dict(resumed.tensors), dict(whole.tensors), rtol=0, atol=0)


def test_divergence_is_an_error():
    spec = ModelSpec(
        "ucos", replace(RECIPES["paper"], width=8, images=640, pairs=64, learning_rate=1e6)
    )
    with pytest.raises(loop.Diverged, match="learning_rate"):
        loop.train(spec, STUDY, CPU)


def test_the_error_factor_holds_the_errors_second_moment():
    pairs = Pairs.draw(STUDY, 200, 0, nonlinear=True)
    errors, factor = (
        pairs.errors / STUDY.noise.std,
        pairs.error_factor(STUDY) / STUDY.noise.std[:, None],
    )
    assert np.abs(errors).max() > 1
    np.testing.assert_allclose(factor @ factor.T, errors.T @ errors / 200, atol=0.011)


def test_a_model_survives_its_folder_and_damage_is_noticed(tmp_path):
    model = loop.train(SPEC, STUDY, CPU)
    model.save(tmp_path)
    loaded = Model.load(tmp_path)
    torch.testing.assert_close(dict(loaded.tensors), dict(model.tensors))
    assert loaded.fingerprint == model.fingerprint
    with pytest.raises(ValueError, match="another problem"):
        trained(SPEC, replace(STUDY, noise_identity={"phase": 1}), loaded, CPU)

    weights = (tmp_path / WEIGHTS).read_bytes()
    for damaged in (weights[:-10], weights[:-1] + bytes([weights[-1] ^ 1])):
        (tmp_path / WEIGHTS).write_bytes(damaged)
        with pytest.raises(DamagedModel):
            Model.load(tmp_path)
    (tmp_path / DESCRIPTION).write_text(json.dumps({"format_version": 2}))
    with pytest.raises(InputError, match="newer release"):
        Model.load(tmp_path)


def test_an_identity_holds_what_training_depends_on_and_no_more():
    noisier, prior = replace(STUDY, noise_identity={"phase": 1.0}), replace(SPEC, kind="prior")
    assert ("noise.phase", 0.005, 1) in differences(SPEC.identity(STUDY), SPEC.identity(noisier))
    assert prior.identity(noisier) == prior.identity(STUDY)
    assert prior.identity(replace(STUDY, ranges=DiscRanges(count=(1, 2)))) != prior.identity(STUDY)
    assert replace(SPEC, recipe=replace(SPEC.recipe, pairs=50)).identity(STUDY) == SPEC.identity(
        STUDY
    )
