"""Applies the decisions on suspect labels that the report's page saves, and keeps those found right."""

from __future__ import annotations

import os
from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from dataclasses import astuple, dataclass, field
from pathlib import Path

from wildlife_assets.config.suite import FIELD, SuiteConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.errors import WildlifeError, either, listing, plural, some
from wildlife_assets.core.files import editing, write_atomic
from wildlife_assets.core.labels import Label
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.core.text import as_unicode
from wildlife_assets.formats.known import CAMERA_TRAP_FORMATS
from wildlife_assets.formats.manifests import Manifest
from wildlife_assets.stages.catalog import detects, load_tasks
from wildlife_assets.suites.checked import add_checked_labels, checked_labels, has_manifest
from wildlife_assets.suites.golden.corrections import NOTHING, corrected, label_meant
from wildlife_assets.suites.golden.folders import species_folders, station_folders
from wildlife_assets.suites.golden.listing import media_files
from wildlife_assets.suites.golden.location import GoldenLocation
from wildlife_assets.suites.golden.photos import without_unjudged
from wildlife_assets.suites.golden.sources import CORRECTED, find_sources
from wildlife_assets.tables.reader import Record, read_table
from wildlife_assets.tables.spreadsheet import as_typed, is_formula
from wildlife_assets.taxonomy.keys import name_key

_EXPORTS = {each.name for each in CAMERA_TRAP_FORMATS}
"""The formats that belong to another tool, and so are never rewritten."""
_DECISIONS = {
    "right": "right",
    **dict.fromkeys(("relabel", "relabelled", "relabeled"), "relabelled"),
    **dict.fromkeys(("leaveout", "leftout"), "left out"),
}


@dataclass
class _Plan:
    changes: dict[str, Label | None] = field(default_factory=dict)
    checked: list[dict[str, str]] = field(default_factory=list)
    counts: Counter[str] = field(default_factory=Counter)
    absent: list[str] = field(default_factory=list)
    """The files to leave out that are no task: left out already, or not in the sample."""


def relabel(workspace: Workspace, suite_id: str, decisions: Path, *, in_place: bool) -> str:
    """Applies a file of decisions, all of them or none, and says what was done and what comes next."""
    config = workspace.suite(suite_id)
    with _editing_labels(config, workspace):
        tasks = load_tasks(config, workspace)
        _refuse_other_tasks(config, tasks)
        plan = _plan(decisions, tasks)
        checked_labels(workspace, suite_id)  # a broken file must stop the command before anything is written
        is_stuck = plan.changes and not has_manifest(config)
        said = [_cannot_apply(suite_id, plan, decisions)] if is_stuck else list(_summary(plan, config, tasks))
        if plan.changes and not is_stuck:
            said += _rewrite(workspace, config, tasks, plan, in_place)
    if plan.checked:
        path = add_checked_labels(workspace, suite_id, plan.checked)
        said.append(f"The labels that you checked are in {path}, and are not raised again. Commit that file.")
    if is_stuck:
        raise WildlifeError(" ".join(said))
    return "\n".join([*said, f"Then: `wildlife {f'run {suite_id}' if plan.changes else 'report'}`."])


def _refuse_other_tasks(config: SuiteConfig, tasks: TaskSet) -> None:
    if config.task in ("pairs", "animals", FIELD) or (detects(config.task) and tasks.modality == "audio"):
        raise WildlifeError(f"The task of {config.id} is {config.task}. Decisions are for tasks of one file and label.")


def _editing_labels(config: SuiteConfig, workspace: Workspace) -> AbstractContextManager[object]:
    """Locks a set's labels, whatever their file is called, and also before there is one."""
    if not has_manifest(config):
        return nullcontext()
    place = GoldenLocation(config.dataset.path or "", workspace)
    folder = Path(place.manifest).resolve().parent if place.manifest else Path(place.folder)
    return editing(folder / "labels") if os.access(folder, os.W_OK) else nullcontext()


def _summary(plan: _Plan, config: SuiteConfig, tasks: TaskSet) -> Iterator[str]:
    if plan.counts:
        yield ", ".join(f"{count:,} {kind}" for kind, count in sorted(plan.counts.items())) + "."
    if plan.absent:
        yield f"Not among the suite's tasks, so not left out now; check the paths: {some(plan.absent, 10)}."
    if plan.changes and config.gate and not (tasks.is_open or config.gate.baseline_model):
        yield "This suite's saved baseline does not outlive a change. Run the trusted model, and promote it again."


def _cannot_apply(suite_id: str, plan: _Plan, decisions: Path) -> str:
    return (
        f"{suite_id} has no manifest of yours on this machine, so {plural(len(plan.changes), 'correction')} could "
        f"not be applied. Make them where the dataset is kept; {decisions} lists them."
    )


def _plan(decisions: Path, tasks: TaskSet) -> _Plan:
    by_name, plan, problems = {as_unicode(each.name): task for task in tasks.tasks for each in task.media}, _Plan(), []
    seen: set[str] = set()
    for row in _decided(decisions, by_name):
        name = as_typed(row["path"])
        try:
            decided = by_name[name].task_id if name in by_name else name
            if decided in seen:
                raise WildlifeError(f"{name}{' or its sequence' * tasks.per_sequence} is decided twice. Delete a row.")
            seen.add(decided)
            _add(plan, row, name, by_name.get(name), tasks)
        except WildlifeError as error:
            problems.append(f"{row.place}: {error}")
    problems += _parted_twins(plan, by_name)
    if problems:
        raise WildlifeError(listing(f"Nothing was changed, since {decisions} cannot be applied:", problems))
    return plan


def _decided(decisions: Path, by_name: Mapping[str, Task]) -> list[Record]:
    rows = [row for row in read_table(decisions, ["path", "decision"]).records if row["decision"]]
    if not rows:
        raise WildlifeError(f"{decisions} holds no decisions. Mark some labels on the Mistakes page, and save again.")
    if not any(as_typed(row["path"]) in by_name or name_key(row["decision"]) == "leftout" for row in rows):
        raise WildlifeError(f"None of the files in {decisions} is in this suite. Name the suite whose page saved it.")
    return rows


def _parted_twins(plan: _Plan, by_name: Mapping[str, Task]) -> Iterator[str]:
    labels: dict[str, tuple[str, str]] = {}
    for name, task in by_name.items():
        label = plan.changes.get(name, Label(task.truth))
        if label:
            twin, other = labels.setdefault(task.content or name, (name, label.name))
            if other != label.name and {twin, name} & plan.changes.keys():
                yield f"{name} and {twin} are the same file, and would differ in label. Decide both alike."


def _add(plan: _Plan, row: Record, name: str, task: Task | None, tasks: TaskSet) -> None:
    decision = _DECISIONS.get(name_key(row["decision"]))
    if not decision:
        raise WildlifeError(f"`{row['decision']}` is no decision. Write right, relabelled or left out.")
    if task is None and decision == "left out":
        plan.absent.append(name)
    elif task is None:
        raise WildlifeError(f"the suite has no file {name}. Mend the path or delete the row.")
    elif row["sha256"] and row["sha256"].lower() not in task.content.split("+"):
        raise WildlifeError(f"{name} has changed since it was checked. Delete the row, and check it again.")
    else:
        _decide(plan, decision, row, name, task, tasks)


def _decide(plan: _Plan, decision: str, row: Record, name: str, task: Task, tasks: TaskSet) -> None:
    label = _new_label(row, name, tasks) if decision == "relabelled" else None
    if label and label.name == task.truth:
        decision = "already so labelled"
    elif row["label"] and label_meant(as_typed(row["label"]), tasks).name != task.truth:
        raise WildlifeError(
            f"{name} is now labelled {task.truth}, not {row['label']}. Delete the row, or check it again."
        )
    elif decision != "right":
        plan.changes.update({as_unicode(each.name): label for each in task.media})
    plan.counts[decision] += 1
    if decision != "left out":
        plan.checked.append({"path": name, "sha256": task.content, "label": label.name if label else task.truth})


def _new_label(row: Record, name: str, tasks: TaskSet) -> Label:
    typed = " ".join(as_typed(row["new_label"]).split())
    label = label_meant(typed, tasks)
    if not name_key(typed) or any(map(is_formula, (typed, *astuple(label)))):
        raise WildlifeError(f"{name} is to be relabelled, but `{typed}` is no name. Give one under new_label.")
    if tasks.kind in ("worrying", "type") and label.name not in tasks.labels:
        raise WildlifeError(f"`{typed}` is no class of this suite. Write {either(list(tasks.labels))}.")
    return label


def _rewrite(workspace: Workspace, config: SuiteConfig, tasks: TaskSet, plan: _Plan, in_place: bool) -> list[str]:
    place = GoldenLocation(config.dataset.path or "", workspace)
    found = find_sources(place, config.dataset.exclude).manifests
    own = next(map(Path, found), None)
    labels = next(iter(found.values())) if own else _of_folders(place)
    if own and labels.account.format in _EXPORTS:
        content = corrected(place, None, without_unjudged(labels)[0].table, tasks, "species", plan.changes)
        return [*_new_classes(plan, tasks), _write_beside(own, content, place, in_place)]
    manifest = own or Path(place.beside("manifest.csv"))
    target = manifest if in_place else _copy_of(manifest, place)
    _write(target, corrected(place, own, labels.table, tasks, config.attribute or "species", plan.changes), in_place)
    kept = "" if in_place else f" {manifest.name} is as it was: put the copy in its place, or pass --in-place."
    return [*_new_classes(plan, tasks), f"Wrote {target}.{kept}"]


def _write_beside(export: Path, content: bytes, place: GoldenLocation, in_place: bool) -> str:
    target = Path(place.beside("manifest.csv" if in_place else CORRECTED))
    if in_place and target.exists():
        raise WildlifeError(f"{target} exists, but the suite reads {export.name}. Move it, or read that one.")
    _write(target, content, in_place)
    is_read = in_place and not place.is_one_file
    use = "The set is now read from it." if is_read else "To use it, give its path as `dataset.path`."
    return f"Wrote the plain manifest {target}. {export.name} is as it was. {use}"


def _of_folders(place: GoldenLocation) -> Manifest:
    media = media_files(place)
    return station_folders(place, media) or species_folders(place, media)


def _copy_of(manifest: Path, place: GoldenLocation) -> Path:
    # In a folder with no file named manifest, any table of its media is taken for the manifest.
    if not place.manifest:
        raise WildlifeError(
            f"{place.folder} has no file named manifest, so a copy there would be read as the set. "
            f"Pass --in-place to write {manifest}."
        )
    stem, dot, suffixes = manifest.name.partition(".")
    return manifest.with_name(f"{stem}.corrected{dot}{suffixes}")


def _write(target: Path, content: bytes, may_replace: bool) -> None:
    mode = target.stat().st_mode if target.exists() else None
    if mode is not None and not may_replace and target.read_bytes() != content:
        raise WildlifeError(f"{target} exists, with other content. Move or delete it, or pass --in-place.")
    if mode is not None and not mode & 0o222:
        raise WildlifeError(f"{target} is read-only, as in DVC's cache. Make it writable, such as by `dvc unprotect`.")
    write_atomic(target.resolve(), content)
    if mode is not None:
        target.chmod(mode)


def _new_classes(plan: _Plan, tasks: TaskSet) -> list[str]:
    new = sorted(
        {label.display for label in plan.changes.values() if label and label.name not in {*tasks.labels, NOTHING.name}}
    )
    return [f"New to the set, so check the spelling: {some(new, 10)}."] if new else []
