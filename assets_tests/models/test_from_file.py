import pytest

from assets_tests.support.files import write
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.models.from_file import model_config

YAML = "adapter: onnx\npath: models/m.onnx\nspecies_list: list.txt"


def located(home, yaml, workspace="pr"):
    config = model_config(write(yaml, YAML), Workspace(home.resolve() / workspace))
    return [path.removeprefix(f"{home.resolve()}/") for path in (config.path, config.species_list)]


@pytest.mark.parametrize(
    ("yaml", "there", "root"),
    [
        ("main/configs/models/m.yaml", [], "main"),
        ("pr/base/configs/models/m.yaml", [], "pr/base"),
        ("main/a/b/c/m.yaml", ["main/.git"], "main"),
        ("pr/base/m.yaml", ["pr/base/.git"], "pr/base"),
        ("main/m.yaml", ["main/models/m.onnx"], "main"),
        ("pr/base/m.yaml", ["pr/base/models/m.onnx"], "pr/base"),
        ("pr/configs/models/m.yaml", [], "pr"),
        ("pr/variants/m.yaml", ["pr/.git"], "pr"),
        ("scratch/m.yaml", [], "pr"),
    ],
)
def test_a_yaml_gets_its_own_checkouts_files_even_where_they_are_missing_or_alike(home, yaml, there, root):
    for name in ("pr/models/m.onnx", "pr/list.txt", *there):
        write(name, "alike")
    assert located(home, yaml) == [f"{root}/models/m.onnx", f"{root}/list.txt"]


def test_a_workspace_that_is_a_folder_of_its_repository_has_a_counterpart(home):
    for name in ("pr/.git", "main/.git", "pr/ml/models/m.onnx"):
        write(name, "")
    assert located(home, "main/ml/m.yaml", "pr/ml")[0] == "main/ml/models/m.onnx"


def test_a_path_that_may_mean_two_files_is_refused(home):
    write("pr/models/m.onnx", "one")
    write("pr/variants/models/m.onnx", "another")
    with pytest.raises(WildlifeError, match="which differ"):
        located(home, "pr/variants/m.yaml")
