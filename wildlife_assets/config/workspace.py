"""Finds a user's configs and data, and the configs that ship with the package."""

from __future__ import annotations

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path

from wildlife_assets.config.environment import load_env
from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.loading import read_yaml, suggestion
from wildlife_assets.config.model import ModelConfig, load_hosted_config, load_model_config
from wildlife_assets.config.suite import SuiteConfig, load_suite_config
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.core.untracked import ignore_in, make_untracked

_PACKAGE = Path(__file__).resolve().parents[1]
BUNDLED = _PACKAGE / "_bundled" if (_PACKAGE / "_bundled").is_dir() else _PACKAGE.parent
"""Holds configs/, sql/ and dbt_reports/: a folder of the wheel, or the checkout."""


def yaml_files(folder: Path) -> list[Path]:
    return sorted(p for p in folder.glob("*") if p.suffix in (".yaml", ".yml") and not p.name.startswith("."))


def _model_id(path: Path) -> str:
    with suppress(WildlifeError, OSError):
        return _declared_id(path, sha256_file(path))
    return path.stem


@lru_cache(maxsize=1000)
def _declared_id(path: Path, _content: str) -> str:
    return str(read_yaml(path).get("id") or path.stem)


class Registry:
    """A registry finds config files by id. A later folder overlays an earlier one; a broken file hurts only its id."""

    def __init__(self, noun: str, folders: Iterable[Path]) -> None:
        self._noun = noun
        self._folders = list(folders)
        self._files: dict[str, list[Path]] = {}
        for folder in self._folders:
            found: dict[str, list[Path]] = {}
            for path in yaml_files(folder):
                # Wildlife CSI's extractor is referred to by its file, although its id differs.
                found.setdefault(_model_id(path) if noun == "model" else path.stem, []).append(path)
            self._files.update(found)

    @property
    def ids(self) -> list[str]:
        return sorted(self._files)

    def path(self, id: str) -> Path:
        paths = self._files.get(id)
        if not paths and self._noun == "suite" and id in (path.stem for path in yaml_files(BUNDLED / "configs/suites")):
            raise WildlifeError(f"This workspace has suites of its own, but not {id}. Add it: `wildlife init {id}`.")
        if not paths:
            raise WildlifeError(
                f"There is no {self._noun} {id}. {suggestion(id, self.ids)} "
                f"A new one is a YAML file in {self._folders[-1]}."
            )
        if len(paths) > 1:
            raise WildlifeError(f"The {self._noun} id {id} is used by {' and '.join(map(str, paths))}. Change one.")
        return paths[0]


@dataclass(frozen=True)
class Workspace:
    """A workspace is the folder that holds a user's .env, configs/ and data/."""

    root: Path
    scratch: Path | None = None
    """Stands in for data/ where the workspace is read-only."""

    @classmethod
    def open(cls, root: str | Path | None = None) -> Workspace:
        """Opens the given folder, else WILDLIFE_HOME, else the current one. Loads its .env; the shell wins."""
        workspace = cls(Path(root or os.environ.get("WILDLIFE_HOME") or ".").expanduser().resolve())
        load_env(workspace.root)
        return workspace

    def path(self, configured: str) -> Path:
        if configured.startswith("s3://"):
            raise WildlifeError(f"{configured} is on S3, where only a golden set can lie. Copy it to a folder.")
        return self.root / Path(configured.replace("\\", "/")).expanduser()

    @property
    def data(self) -> Path:
        return self.scratch or self.root / "data"

    @property
    def cache(self) -> Path:
        return self.data / "cache"

    @property
    def runs(self) -> Path:
        return self.data / "runs"

    @property
    def reports(self) -> Path:
        return self.data / "reports"

    @property
    def warehouse(self) -> Path:
        return self.data / "warehouse.duckdb"

    @property
    def history(self) -> Path:
        return self.data / "dagster"

    @property
    def demo(self) -> Path:
        """Has configs of its own, so that the demo neither hides the bundled suites nor edits the user's."""
        return self.data / "demo"

    def keep_out_of_git(self) -> None:
        """Makes the places that the graph writes to, so that git ignores them and nothing else in data/."""
        for folder in (self.cache, self.runs):
            make_untracked(folder)
        # From outside, since a .gitignore in the report would go with it to a branch that publishes it.
        report = [] if self.reports.exists() else [f"{self.reports.name}/"]
        ignore_in(self.data, [*report, "warehouse*.duckdb*", ".warehouse*"])

    @cached_property
    def suites(self) -> Registry:
        own = self.root / "configs/suites"
        bundled = [] if yaml_files(own) else [BUNDLED / "configs/suites"]
        return Registry("suite", [self.demo / "configs/suites", *bundled, own])

    @cached_property
    def models(self) -> Registry:
        return Registry("model", [base / "configs/models" for base in (self.demo, BUNDLED, self.root)])

    def suite(self, id: str) -> SuiteConfig:
        return load_suite_config(self.suites.path(id))

    def model(self, id: str) -> ModelConfig:
        return load_model_config(self.models.path(id))

    def extractor(self, name: str) -> HostedConfig:
        extractors = Registry("extractor", [base / "configs/extractors" for base in (BUNDLED, self.root)])
        return load_hosted_config(extractors.path(name))
