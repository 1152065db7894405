import io
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

OUT = Path("results/small")
HOSTILE = "=<script>x</script>|$a_&/../b"


def target(cases):
    return {"kind": "in-distribution", "physics": "linear", "cases": cases}


def test_the_report_is_rebuilt_from_the_folder_alone(project):
    exact = {"name": "exact", "min_scans": 128, "max_scans": 128}
    project.run("eval", project.scenario(method=["gaussian", exact], target=target(20)))
    gaussian, exact = pd.read_csv(OUT / "summary.csv").itertuples()
    assert gaussian.crps_ratio_to_exact == pytest.approx(gaussian.crps / exact.crps)
    assert (
        1
        < gaussian.crps_ratio_to_exact_low
        < gaussian.crps_ratio_to_exact
        < gaussian.crps_ratio_to_exact_high
    )
    assert pd.read_csv(OUT / "pairs.csv").crps_ratio[0] == pytest.approx(
        gaussian.crps_ratio_to_exact
    )

    page, table = (OUT / "report.html").read_text(), (OUT / "summary.csv").read_text()
    assert "worst R-hat" in page
    assert page.count("data:image/png") == 8
    assert "http" not in page.replace("base64,", "\n").split("\n")[0]
    shutil.move(OUT, "elsewhere")
    for name in ("elsewhere/report.html", "elsewhere/summary.csv", "disc.msh"):
        Path(name).unlink()
    project.run("report", "elsewhere")
    assert Path("elsewhere/summary.csv").read_text() == table
    assert Path("elsewhere/report.html").read_text() == page
    assert "has no run.json" in project.run("report", ".", status=2)


def test_too_few_cases_give_words_instead_of_numbers(project):
    project.run("eval", project.scenario())
    (row,) = pd.read_csv(OUT / "summary.csv").itertuples()
    assert (row.calibration, row.note) == ("needs 20 cases", "intervals need 10 cases")
    assert np.isnan(row.crps_low)


def test_a_label_stays_text_everywhere(project):
    project.run("eval", project.scenario(method={"name": "gaussian", "label": HOSTILE}))
    assert "<script>" not in (OUT / "report.html").read_text()
    assert pd.read_csv(OUT / "summary.csv").method[0] == "'" + HOSTILE
    assert HOSTILE in np.load(OUT / "samples.npz")
    assert len(list((OUT / "figures").iterdir())) == 4
    assert ",'=" in project.run("compare", "--format", "csv")
    assert r"\<script\>x\</script\>\|\$a\_\&" in project.run("compare", "--format", "markdown")
    assert r"\textbar{}\$a\_\&" in project.run("compare", "--format", "latex")


def test_only_runs_on_the_same_cases_are_ranked_together(project):
    assert "no finished evaluation" in project.run("compare", status=2)
    wide = {"name": "gaussian", "label": "wide", "prior_std": 3}
    scenarios = (
        project.scenario("a", method=wide),
        project.scenario("b", samples=9),
        project.scenario("c", seed=1),
    )
    project.run("eval", *scenarios)
    table = pd.read_csv(io.StringIO(project.run("compare", "--format", "csv"))).set_index(
        "scenario"
    )
    assert table.cases_id["a"] == table.cases_id["b"] != table.cases_id["c"]
    assert table["rank"].to_dict() == {"a": 2, "b": 1, "c": 1}
    assert project.run("compare").count("cases, set") == 2
    assert project.run("compare", "c").count("cases, set") == 1


def test_exact_is_marked_where_the_data_are_not_linear(project, monkeypatch):
    monkeypatch.setattr("zoo.training.loop.ERROR_PAIRS", 50)
    exact = {"name": "exact", "min_scans": 128, "max_scans": 128}
    assert "exact: NOT EXACT" in project.run("eval", project.scenario(method=exact, target="ood"))
    assert "1 of 1 cases have an approximate correction" in (OUT / "report.html").read_text()
