"""Photos of people stay out of the site."""

from pathlib import Path

from assets_tests.support.cameras import DEER, FOX, bursts, results
from assets_tests.support.files import model, suite
from assets_tests.support.steps import evaluate, tasks_of
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.warehouse.marts import write_report


def test_the_site_shows_no_person_that_a_model_saw(with_marts):
    bursts([FOX] * 3 + [DEER], 1)
    for name, visits in {"old": [FOX] * 3, "new": ["human", "coyote", "coyote"]}.items():
        model(name, adapter="results", path=results(name, [*visits, DEER], 1))
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["new"], gate={"baseline": "old"})
    assert [evaluate(key).outcome for key in ("s/old", "s/new")] == ["passed", "regressed"]
    write_report(Workspace.open())
    shown = {path.stem for path in Path("data/reports/s/_media").iterdir()}
    assert shown == {media.sha256 for media in tasks_of("s").media[1:3]}
    for page in ("verdict-new", "mistakes"):
        assert "may show a person" in Path(f"data/reports/s/{page}.html").read_text(encoding="utf-8")
