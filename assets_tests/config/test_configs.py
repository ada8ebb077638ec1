import os

import pytest

from assets_tests.support.files import model, suite, write
from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.csi.upstream import OFFICIAL_TASKS_HASH

GOLDEN = "dataset: {kind: golden, path: m.csv}\n"


def test_every_bundled_config_loads_without_a_warning(caplog):
    workspace = Workspace.open()
    suites = [workspace.suite(id) for id in workspace.suites.ids]
    assert all(workspace.model(id).id == id for each in suites for id in each.model_ids)
    assert [each.dataset.tasks_hash for each in suites if each.dataset.kind == "wildlife-csi"] == [
        OFFICIAL_TASKS_HASH
    ] * 2
    assert len(workspace.suite("wildlife-csi").models) == 11
    assert len(workspace.suite("wildlife-csi-published").models) == 8
    assert not caplog.records


def test_own_suites_replace_the_bundled_ones_and_models_overlay_them():
    suite("mine", dataset={"kind": "golden", "path": "m.csv"})
    model("another-file", id="opus", model="mine")
    workspace = Workspace.open()
    assert workspace.suites.ids == ["mine"]
    assert (workspace.model("opus").model, workspace.model("luna").model) == ("mine", "gpt-6-luna")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (GOLDEN + "gate: {baseline: a, treshold: 0.1}", "unknown key `gate.treshold`. Did you mean threshold"),
        (GOLDEN + "gat: {baseline: a}", "unknown key `gat`"),
        (GOLDEN + "gate: {baseline: models/old.onnx}", "give the id of a model"),
        (GOLDEN + "gate:\n", "`gate` is empty"),
        (GOLDEN + "gate: {baseline: a, threshold: 5}", "5 is ambiguous"),
        (GOLDEN + "gate: {baseline: a, threshold: .nan}", "gate.threshold"),
        (GOLDEN + "gate: {baseline: a}\ngate: {baseline: b}", "line 3.*given twice"),
        (GOLDEN + "models: [../up]", "an id"),
        (GOLDEN + "options: false", "only for `task: type`"),
        ("dataset: {kind: golden}", "needs a `path`"),
        ("dataset: {kind: golden, path: [", "not valid YAML"),
    ],
)
def test_a_wrong_suite_names_the_key(text, cause):
    write("configs/suites/s.yaml", text)
    with pytest.raises(WildlifeError, match=cause):
        Workspace.open().suite("s")


def test_an_unknown_key_is_an_error_for_a_classifier_and_a_warning_for_a_hosted_model(caplog):
    model("local", adapter="onnx", path="m.onnx", sampel_rate=1)
    model("hosted", model="x", api_key="sk-secret-value", structured_output=False)
    with pytest.raises(WildlifeError, match="Did you mean sample_rate"):
        Workspace.open().model("local")
    assert isinstance(Workspace.open().model("hosted"), HostedConfig)
    assert "`api_key` is ignored" in caplog.text
    assert "sk-secret-value" not in caplog.text and "structured_output" not in caplog.text


@pytest.mark.parametrize("key", ["sk-secret-value", "MadeUp0123456789madeUp_0123"])
def test_a_key_in_place_of_its_variable_is_not_echoed(key):
    model("hosted", model="x", api_key_env=key)
    with pytest.raises(WildlifeError, match="name of an environment variable") as error:
        Workspace.open().model("hosted")
    assert key not in str(error.value)


def test_a_repeated_or_unknown_model_id_is_refused():
    model("a", id="twin")
    model("b", id="twin")
    with pytest.raises(WildlifeError, match=r"a\.yaml and .*b\.yaml"):
        Workspace.open().model("twin")
    with pytest.raises(WildlifeError, match="Did you mean sonnet"):
        Workspace.open().model("sonet")


def test_the_shell_wins_over_dot_env():
    write(".env", "\ufeffFROM_FILE=file\r\nIN_BOTH=file\r\n")
    os.environ["IN_BOTH"] = "shell"
    Workspace.open()
    assert (os.environ["FROM_FILE"], os.environ["IN_BOTH"]) == ("file", "shell")
