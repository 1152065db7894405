"""The models that come with the package, a folder each."""

from pathlib import Path

from zoo.model import DESCRIPTION, ModelSpec, read_description
from zoo.recipe import RECIPES, Recipe
from zoo.studies.base import Study
from zoo.studies.ct import CTStudy


def shipped() -> dict[str, Path]:
    """Their folders, by fingerprint."""
    folders = sorted(file.parent for file in Path(__file__).parent.glob(f"*/{DESCRIPTION}"))
    return {read_description(folder)["fingerprint"]: folder for folder in folders}


def usual_recipe(spec: ModelSpec, study: Study) -> Recipe:
    """That of the shipped model for this problem, or else the default for its kind of study."""
    problem = spec.identity(study) | {"recipe": None}
    for folder in shipped().values():
        identity = read_description(folder)["identity"]
        if identity | {"recipe": None} == problem:
            return ModelSpec.of(identity).recipe
    return RECIPES["ct"] if isinstance(study, CTStudy) else spec.recipe
