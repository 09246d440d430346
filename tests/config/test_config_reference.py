import re
import tomllib
from pathlib import Path

import pytest

from bot.config import OperatorConfig, load_operator_config, parse_layer
from bot.config.reference import reference_files

ROOT = Path(__file__).parents[2]


@pytest.mark.parametrize("path", reference_files())
def test_the_made_files_are_current(path):
    assert (ROOT / path).read_text(encoding="utf-8") == reference_files()[path], "run python -m bot.config.reference"


def test_config_toml_spells_out_every_default():
    tables = {"ci": True, "labels": {"rules"}, "checks": {"patterns"}}
    defaults = OperatorConfig().model_dump(mode="json", exclude=tables)
    assert tomllib.loads((ROOT / "config.toml").read_text()) == defaults


def test_the_examples_in_config_toml_work_once_uncommented(tmp_path):
    path = tmp_path / "config.toml"
    path.write_text(re.sub(r"(?m)^# (?=\[\[|\w+ = )", "", (ROOT / "config.toml").read_text()))
    config = load_operator_config(path)
    assert config.labels.rules[0].add == ("GPU",)
    assert config.ci[0].token_env == "JENKINS_TOKEN"


def test_the_example_in_the_docs_works():
    (example,) = re.findall(r"(?s)```toml\n(.*?)```", (ROOT / "docs/configuration.md").read_text())
    assert parse_layer(example.encode()).values["checks"] == {"ignore": ["nightly*"]}
