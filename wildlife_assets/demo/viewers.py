"""Simulates vision models.

Like real ones, they find the same tasks hard and favour the same look-alikes.
"""

from __future__ import annotations

import math
import random
from collections import defaultdict
from dataclasses import asdict, replace

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row, jsonl_text, write_atomic
from wildlife_assets.core.hashing import sha256, sha256_file
from wildlife_assets.core.labels import Taxon, TaxonId
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.csi.extractor import Extractor, replay_yaml
from wildlife_assets.demo.simulated import Simulated

_EASE = {"feather": 1.0, "egg": 0.4, "footprint": 0.0, "bone": -0.5, "feces": -0.9}
_ABSTAINS = 0.02
_RAMBLES_BELOW_SKILL, _RAMBLES = 0.4, 0.015


def record(workspace: Workspace, model: Simulated, tasks: TaskSet, species: list[Taxon], weights: list[float]) -> None:
    """Writes the run with the look-ups and extractions that grading it offline needs. `species` is by frequency."""
    rng = random.Random(model.id)
    by_family: dict[TaxonId, list[Taxon]] = defaultdict(list)
    for taxon in species:
        by_family[taxon.family_id].append(taxon)
    families = {taxon.taxon: by_family[taxon.family_id] for taxon in species}
    replies, resolutions, extractions = {}, [], []
    for task in tasks.tasks:
        stray = rng.choices(species, weights)[0]
        answer = _answer(task, model, families[task.truth], stray, rng)
        replies[task.task_id], key = f"ANIMAL: {answer.taxon}", task.task_id
        if rng.random() < _ABSTAINS:
            replies[task.task_id] = "UNKNOWN"
            continue
        if model.skill < _RAMBLES_BELOW_SKILL and rng.random() < _RAMBLES:
            replies[task.task_id] = f"It is either {stray.taxon} or {answer.taxon}. I will go with the latter."
            extractions.append(_extraction(task, replies[task.task_id], answer))
            key += ":extractor"
        resolutions.append({"task_id": key, "answer": answer.taxon, "resolution": asdict(answer)})
    run = model.record(workspace, tasks, replies)
    extractor = Extractor(HostedConfig(id="simulated", model="simulated"))
    binding = {"tasks_hash": tasks.tasks_hash, "predictions_sha256": sha256_file(run.path)}
    write_atomic(run.folder / "extractor.yaml", replay_yaml(extractor.described))
    write_atomic(run.folder / "score/resolutions.jsonl", jsonl_text({**row, **binding} for row in resolutions))
    binding["extractor_identity"] = extractor.identity
    write_atomic(run.folder / "score/extractions.jsonl", jsonl_text({**row, **binding} for row in extractions))


def _answer(task: Task, model: Simulated, family: list[Taxon], stray: Taxon, rng: random.Random) -> Taxon:
    truth, common_to_all = next(taxon for taxon in family if taxon.taxon == task.truth), random.Random(task.task_id)
    ease = 1.4 * math.log(model.skill / (1 - model.skill)) + _EASE[task.clue_type or ""] + common_to_all.gauss(0, 1.5)
    if rng.random() < 1 / (1 + math.exp(-ease)):
        return truth
    relatives = [taxon for taxon in family if taxon != truth]
    # A relative that no task shows.
    id = int(str(relatives[0].genus_id)) * 100 + 99
    relatives.insert(
        2, replace(relatives[0], taxon_id=id, species_id=id, taxon=f"{relatives[0].taxon.split()[0]} ignota")
    )
    likeliest_first = [1 / (rank + 1) ** 1.5 for rank in range(len(relatives))]
    look_alike = (common_to_all if rng.random() < 0.6 else rng).choices(relatives, likeliest_first)[0]
    return look_alike if rng.random() < 0.85 else stray


def _extraction(task: Task, reply: str, answer: Taxon) -> Row:
    decision = {"decision": "single", "source_span": answer.taxon, "uncertain": True, "reason": "Simulated."}
    return {
        "task_id": task.task_id,
        "raw_answer_sha256": sha256(reply),
        "extraction": {"status": "ok", "decision": decision},
    }
