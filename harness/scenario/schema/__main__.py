import json
from pathlib import Path

from harness.scenario.schema.build import scenario_schema
from harness.scenario.schema.page import reference_page


def generated() -> dict[str, str]:
    """The files' texts, by their paths in a checkout."""
    schema = json.dumps(scenario_schema(), ensure_ascii=False, sort_keys=True)
    return {"scenarios/scenario.schema.json": schema + "\n", "docs/reference.md": reference_page()}


if __name__ == "__main__":
    for file, text in generated().items():
        Path(file).write_text(text, encoding="utf-8")
