"""What a new user meets: `harness init`, the schema, the wheel, and the limits."""

import json
import os
import resource
import shutil
import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest
import yaml
from support import ROOT

from harness.scenario.schema.__main__ import generated

SCHEMA = json.loads((ROOT / "scenarios/scenario.schema.json").read_bytes())
VALIDATOR = jsonschema.Draft202012Validator(SCHEMA)


def test_init_writes_the_scenarios_and_spares_changed_ones(project):
    project.run("init")
    assert Path("scenarios/tuning/dot_dps.yaml").exists()
    Path("scenarios/limited_ood.yaml").write_text("mine")
    Path("scenarios/phantom.yaml").unlink()
    printed = project.run("init")
    assert "Wrote 1 " in printed and "changed them: limited_ood.yaml" in printed
    assert Path("scenarios/limited_ood.yaml").read_text() == "mine"


def test_the_schema_and_the_reference_are_current():
    for file, text in generated().items():
        assert (ROOT / file).read_text(encoding="utf-8") == text, (
            "python -m harness.scenario.schema"
        )


def test_the_schema_takes_the_shipped_scenarios():
    for path in (ROOT / "scenarios").rglob("*.yaml"):
        VALIDATOR.validate(yaml.safe_load(path.read_bytes()))


@pytest.mark.parametrize(
    "wrong", [{"sample": 3}, {"method": {"name": "dps", "alpha": 1}}, {"noise": {"photons": 0}}]
)
def test_the_schema_marks_mistakes(wrong):
    assert not VALIDATOR.is_valid({"geometry": "full"} | wrong)


@pytest.mark.integration
@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"grid": 100_000}, "grid"),
        ({"geometry": {"angles": 10**12}}, "from 1 to 4096"),
        ({"samples": 20_000, "target": {"kind": "ood", "cases": 10_000}}, "over the limit"),
        ({"geometry": {"radius_mm": 25, "sources": 64, "detectors": 64}, "grid": 128}, "limit"),
        ({"geometry": {"mesh": "huge.msh", "optodes": "probe.qm"}}, "limit"),
        ({"geometry": {"mesh": "claims.msh", "optodes": "probe.qm"}}, "claims.msh"),
        ({"seed": json.loads("[" * 50 + "]" * 50)}, "12 levels"),
    ],
)
def test_input_past_a_limit_is_refused_under_a_cap(project, keys, message):
    def cap():
        resource.setrlimit(resource.RLIMIT_DATA, (2 * 2**30,) * 2)
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    with Path("huge.msh").open("wb") as file:
        file.truncate(2**31)
    Path("claims.msh").write_text("MeshData 5.0\n\nNodeList 9000000000 1\nN[0 0]R0\n")
    assert message in project.finish(
        project.start("eval", project.scenario(**keys), preexec_fn=cap), 2
    )


@pytest.mark.integration
def test_a_wheel_runs_the_main_job_away_from_the_checkout(tmp_path):
    site, pip = tmp_path / "site", [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps"]
    subprocess.run([*pip, "--target", site, ROOT], check=True)
    offline = ["unshare", "--net"] * (os.getuid() == 0 and bool(shutil.which("unshare")))

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(site)}
        command = [*offline, sys.executable, *arguments]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True)

    assert str(site) in python("-c", "from harness.shipped import SCENARIOS; print(SCENARIOS)")
    python("-m", "harness", "init")
    printed = python("-m", "harness", "eval", "scenarios/limited_ood.yaml", "--set", "samples=4")
    assert "shipped weights" in printed and "Training" not in printed
