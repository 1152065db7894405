"""A model's card: the temperature that makes its error bars right, and its expected scores.

All come from fixed images that no training or evaluation uses, so anyone can measure them again.
"""

from dataclasses import replace

import numpy as np

from zoo.denoisers import trained
from zoo.device import Device
from zoo.methods.base import Context
from zoo.methods.ucos import UCoS
from zoo.model import Model, ModelSpec
from zoo.scores import pooled_scores
from zoo.streams import generator
from zoo.studies.base import Study
from zoo.training.examples import Pairs
from zoo.training.objective import VALIDATION_IMAGES, Objective

# Hard cases dominate the error, so many cases with few samples serve best.
SAMPLES, MOST_CASES, FEWEST_CASES = 2, 1000, 8
IMAGES_PER_CASE = 200
TRIAL_TEMPERATURE, TEMPERATURES, SECANT_STEPS = 1.2, (0.8, 2.0), 2
# About the uncertainty of the spread on those cases.
SPREAD, TOLERANCE = "validation_spread_error_ratio", 0.03


def measure(model: Model, study: Study, device: Device) -> dict[str, float]:
    """The scores of a model's kind."""
    spec = ModelSpec.of(model.identity)
    if spec.kind == "ucos":
        return _Validation(spec, study, model, device).scores(model.card.get("temperature", 1.0))
    if spec.kind != "error":
        validation = Pairs.draw(
            study, VALIDATION_IMAGES, "validation", nonlinear=spec.trained_on == "nonlinear"
        )
        objective = Objective(spec, study, trained(spec, study, model, device))
        return {"validation_loss": objective.validation_loss(validation)}
    # The linear model's residual on nonlinear data, in units of the widened noise.
    pairs = Pairs.draw(study, VALIDATION_IMAGES, "card", nonlinear=True)
    data = pairs.data(study.problem, generator("card"))
    return {
        "validation_misfit": study.problem.with_error(model.error_factor).misfit(pairs.images, data)
    }


def completed(model: Model, study: Study, device: Device) -> Model:
    """The newly trained model with its whole card. The paper's recipe has no temperature."""
    spec = ModelSpec.of(model.identity)
    if spec.kind != "ucos" or spec.recipe.formulation == "paper":
        return replace(model, card={**model.card, **measure(model, study, device)})
    validation, temperature = _Validation(spec, study, model, device), 1.0
    scores = validation.scores(temperature)
    cold = scores[SPREAD]
    # The least heat that will do, since heat also roughens the samples.
    if (wanted := np.clip(cold, 1 - TOLERANCE, 1 + TOLERANCE)) != cold:
        temperature = TRIAL_TEMPERATURE
        scores = validation.scores(temperature)
        for _ in range(SECANT_STEPS):
            if (slope := (scores[SPREAD] - cold) / (temperature - 1 or 1)) <= 0:
                break
            temperature = round(float(np.clip(1 + (wanted - cold) / slope, *TEMPERATURES)), 2)
            scores = validation.scores(temperature)
    return replace(model, card={**model.card, "temperature": temperature, **scores})


class _Validation:
    def __init__(self, spec: ModelSpec, study: Study, model: Model, device: Device) -> None:
        # A sample of the paper's recipe takes seconds.
        most = FEWEST_CASES if spec.recipe.formulation == "paper" else MOST_CASES
        cases = int(np.clip(spec.recipe.images // IMAGES_PER_CASE, FEWEST_CASES, most))
        pairs = Pairs.draw(study, cases, "card", nonlinear=spec.trained_on == "nonlinear")
        self.spec, self.context = spec, Context(study, device, {spec: model})
        self.truth, self.data = pairs.images, pairs.data(study.problem, generator("card"))

    def scores(self, temperature: float) -> dict[str, float]:
        method = UCoS(self.spec.trained_on, self.spec.recipe, temperature=temperature)
        draws = method.prepare(self.context)(self.data, SAMPLES, ("card",))
        scores = pooled_scores((case.samples for case in draws), self.truth)
        return {f"validation_{name}": scores[name] for name in ("crps", "spread_error_ratio")}
