from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from support import ROOT

from harness.experiment.build import build_experiment
from harness.scenario.load import load_scenario
from harness.scenario.text import read_overrides, read_yaml, write_yaml
from zoo.identity import fingerprint
from zoo.pretrained import shipped
from zoo.types import InputError

WORDS = st.text().filter(str.isprintable)
BASE = "geometry: limited\ntarget: ood\nmethod: ucos\n"


def load(tmp_path, text, *assignments):
    (tmp_path / "s.yaml").write_bytes(text.encode())
    return load_scenario(tmp_path / "s.yaml", read_overrides(assignments))


@pytest.mark.parametrize(
    ("assignment", "message"),
    [
        ("sampels=3", "sampels: unknown key; did you mean `samples`"),
        ("samples=many", "samples: must be a whole number, not 'many'"),
        ("samples=true", "samples: must be a whole number"),
        ("samples=1", "samples: must be greater than or equal to 2"),
        ("noise.phase=-0.001", "noise.phase: must be greater than"),
        ("noise.phse=1", "noise.phse: unknown key; did you mean `phase`"),
        ("noise=3", "noise: must be a mapping"),
        ("noise=repeats", "noise.estimate: needs a measured target"),
        ("geometry=ful", "geometry: 'ful' is unknown; did you mean `full`"),
        ("geometry.sources=0", "geometry: `sources` must number from 1"),
        (
            "geometry.layers=[{radius: 3}]",
            "geometry.layers.0.radius: unknown key; did you mean `radius_mm`",
        ),
        ("geometry={mesh: absent.msh}", "geometry.mesh: there is no file"),
        ("target={kind: measured, data: a.csv}", "target.reference: is missing"),
        ("target={kind: shapes, shapes: [{shape: disc, absorption: 1}]}", "a disc takes just"),
        ("target.physics=cubic", "target.physics: must be 'linear' or 'nonlinear'"),
        ("method=[dps, ucso]", "method.1.name: 'ucso' is unknown; did you mean `ucos`"),
        ("method=[ucos, ucos]", "two rows are called 'ucos'"),
        ("method.alpha=1", "method.alpha: unknown key"),
        ("method.label=truth", "`label` cannot be 'truth'"),
        ("method.model=best", "write models:/name/3"),
        ("method.recipe.network=vit", "method.recipe: unknown network 'vit'"),
        (
            "method={name: regularized-ucos, alpha: 2}",
            "method.alpha: must be less than or equal to 1",
        ),
        ("method={name: dps, recipe: paper}", "that of ucos"),
        ("prior.count=[3, 1]", "`count` must be"),
        ("method=", "method: is missing"),
        ("method=ucos,dps", "as [ucos,dps]"),
        ("method.²=1", "unknown key"),
        ("method.label=truth.npy", "drop the `.npy`"),
        ("prior.absorption=[0, 1e-300]", "must be [lowest, highest]"),
        (
            "target={kind: shapes, shapes: [{shape: triangle, absorption: 1, "
            "corners_mm: [[0, 0], [5, 5], [9, 9]]}]}",
            "lie on one line",
        ),
    ],
)
def test_a_fault_names_the_file_the_key_and_the_cure(tmp_path, assignment, message):
    with pytest.raises(InputError) as raised:
        load(tmp_path, BASE, assignment)
    assert str(raised.value).startswith(str(tmp_path / "s.yaml"))
    assert message in str(raised.value)
    assert "\n" not in str(raised.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (BASE + "target: phantom\n", "line 4: `target` is given twice"),
        (BASE + "noise:\n\tphase: 1\n", "indent with spaces"),
        ("- ucos\n", "must be a mapping"),
        (BASE + "seed: !!int x\n", "remove the tag"),
        (BASE + "noise: {phase:1}\n", "space after the colon"),
        (BASE + "seed: !!python/object/apply:os.getpid []\n", "not valid YAML"),
        (BASE + "seed: " + "[" * 5000 + "]" * 5000, "nested deeper"),
        (
            "a0: &a0 [1]\n" + "".join(f"a{i + 1}: &a{i + 1} [{f'*a{i},' * 9}]\n" for i in range(9)),
            "more than",
        ),
    ],
    ids=["repeat", "tab", "list", "tag", "colon", "code", "deep", "aliases"],
)
def test_bad_yaml(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, text)


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ({"geometry.radius_mm": 500}, "give a finer `mesh`"),
        ({"geometry.radius_mm": 300, "geometry.source_width_mm": 0.05}, "between the mesh's nodes"),
        ({"geometry.channels": [[0, 10**25]]}, "no optode's"),
        ({"prior.count": [10, 10], "prior.absorption": [-0.035, 0.001]}, "start it at -0.01"),
        ({"method.recipe": {"width": 512, "batch": 8192}}, "lower `batch`"),
    ],
)
def test_values_that_cannot_work_together_are_refused(overrides, message):
    with pytest.raises(InputError, match=message):
        build_experiment(load_scenario(read_yaml(BASE), overrides))


def test_a_file_from_windows_with_exponents(tmp_path):
    clean = load(tmp_path, BASE + "noise: {phase: 0.002}\nsamples: 100\n")
    typed = "\ufeff" + (BASE + "noise: {phase: 2e-3}\nsamples: 1e2\n").replace("\n", "\r\n")
    assert load(tmp_path, typed) == clean


def test_keys_and_words_in_any_letter_case(tmp_path):
    text = (
        "Geometry: {Preset: Limited, frequency_MHz: 50}\nTARGET: {kind: OOD, physics: Linear}\n"
        "method: [UCoS, {name: DPS, label: %s, recipe: Quick, schedule: VP}]\n"
    )
    scenario = load(tmp_path, text % "Mine")
    assert scenario == load(tmp_path, text.lower() % "Mine")
    assert [row.label for row in scenario.rows] == ["ucos", "Mine"]
    with pytest.raises(InputError, match="`target` is given twice"):
        load(tmp_path, BASE + "Target: phantom\n")


def test_overrides_reach_inside_words(tmp_path):
    text = BASE.replace("ucos", "[ucos, dps]")
    scenario = load(
        tmp_path, text, "geometry.frequency_mhz=50", "target.cases=3", "method.dps.rho=2",
        "method.0.recipe=quick", "method.ucos.recipe.width=16",
    )  # fmt: skip
    assert (scenario.geometry.frequency_mhz, len(scenario.geometry.sources)) == (50, 10)
    assert (scenario.target.cases, scenario.rows[1].method.rho) == (3, 2)
    assert (scenario.rows[0].method.recipe.width, scenario.rows[0].method.recipe.images) == (
        16,
        60_000,
    )


def test_models_follow_the_targets_physics(tmp_path):
    assert load(tmp_path, BASE).rows[0].method.trained_on == "nonlinear"
    assert load(tmp_path, BASE, "target.physics=linear").rows[0].method.trained_on == "linear"
    assert load(tmp_path, BASE, "target=phantom").rows[0].method.trained_on == "nonlinear"


def test_exact_corrects_nonlinear_simulations_always_and_files_where_needed(tmp_path):
    (tmp_path / "a.csv").touch()
    files = "target={kind: measured, reference: a.csv, data: a.csv}"
    assert load(tmp_path, BASE, "method=exact").rows[0].method.correction == "always"
    assert load(tmp_path, BASE, "method=exact", files).rows[0].method.correction == "needed"


@given(
    st.dictionaries(
        WORDS,
        WORDS
        | st.sampled_from(["1e3", "no", "010", "tRue"])
        | st.integers()
        | st.floats(-1e12, 1e12),
    )
)
def test_written_yaml_reads_back(values):
    assert read_yaml(write_yaml(values)) == values


@pytest.mark.parametrize(
    "path", sorted((ROOT / "scenarios").rglob("*.yaml")), ids=lambda path: path.stem
)
def test_shipped_scenarios_load_and_need_no_training(path, tmp_path):
    scenario = load_scenario(path)
    assert load(tmp_path, write_yaml(scenario.to_plain())).to_plain() == scenario.to_plain()
    experiment = build_experiment(scenario, simulate=False)
    for row in experiment.scenario.rows:
        for spec in () if row.recipe_stated else row.method.needs():
            assert fingerprint(spec.identity(experiment.study)) in shipped()


@pytest.mark.parametrize("geometry", ["full", "limited", "experimental"])
def test_three_keys_need_no_training_for_ucos(geometry):
    scenario = load_scenario(
        {"geometry": geometry, "target": "ood", "method": ["ucos", "gaussian"]}
    )
    experiment = build_experiment(scenario, simulate=False)
    for row in experiment.scenario.rows:
        assert fingerprint(row.method.needs()[0].identity(experiment.study)) in shipped()


def test_shipped_models_are_small():
    sizes = [
        sum(file.stat().st_size for file in Path(folder).iterdir()) for folder in shipped().values()
    ]
    assert max(sizes) < 5e6
    assert sum(sizes) < 40e6
