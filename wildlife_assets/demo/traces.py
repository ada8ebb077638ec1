"""Makes a suite of drawn traces in Wildlife CSI's format."""

from __future__ import annotations

import random

from wildlife_assets.config.workspace import Workspace
from wildlife_assets.core.files import Row, jsonl_text, write_atomic, write_json
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.labels import Taxon
from wildlife_assets.csi import suite as wildlife_csi
from wildlife_assets.demo import fauna, viewers
from wildlife_assets.demo.configs import LABEL_SOURCE, configured, write_config
from wildlife_assets.demo.simulated import Simulated

_COUNTRIES = ("Utopia", "Erewhon", "Ruritania")
_RANGE_EXAMPLES = 0.12


def write(workspace: Workspace, suite: str, species: list[Taxon], size: int, models: list[Simulated]) -> list[str]:
    """Returns the suite's partition keys. Each species has a task, and a few have most, as in the field."""
    rng, folder = random.Random(suite), workspace.demo / suite
    by_frequency = rng.sample(species, len(species))
    weights = [1 / (rank + 4) for rank in range(len(species))]
    rows = []
    for number, truth in enumerate([*species, *rng.choices(by_frequency, weights, k=size - len(species))]):
        clue = wildlife_csi.CLUE_TYPES[number % len(wildlife_csi.CLUE_TYPES)]
        image = fauna.draw_trace(clue, rng)
        write_atomic(folder / f"images/{sha256(image)}.jpg", image, durable=False)
        rows.append(_task(str(number + 1), truth, clue, sha256(image), rng))
    manifest = {
        "suite": wildlife_csi.SUITE,
        "protocol_version": 1,
        "tasks": size,
        "tasks_hash": wildlife_csi.tasks_hash(rows),
        "label_source": LABEL_SOURCE,
    }
    for field, key in (("source", "source_sha256"), ("location", "locations_sha256")):
        listed = jsonl_text({"task_id": row["task_id"], field: row[field]} for row in rows)
        write_atomic(folder / f"{field}s.jsonl", listed)
        manifest[key] = sha256(listed)
    write_atomic(folder / "tasks.jsonl", jsonl_text(rows))
    write_json(folder / "manifest.json", manifest)
    tasks = wildlife_csi.read(folder)
    for model in models:
        viewers.record(workspace, model, tasks, by_frequency, weights)
    dataset = {"kind": "wildlife-csi", "path": configured(workspace, suite)}
    write_config(workspace, "suites", suite, dataset=dataset, models=[model.id for model in models])
    return [f"{suite}/{model.id}" for model in models]


def _task(observation: str, truth: Taxon, clue: str, image: str, rng: random.Random) -> Row:
    genus, country, is_example = truth.taxon.split()[0], rng.choice(_COUNTRIES), rng.random() < _RANGE_EXAMPLES
    names = {"species": truth.taxon, "genus": genus, "family": f"Family {truth.family_id}"}
    lineage = {**names, **{f"{rank}_id": getattr(truth, f"{rank}_id") for rank in names}}
    observed = {"observation_id": observation, "photo_index": 0, "photo_attribution": "Drawn by the demo"}
    return {
        "task_id": f"{wildlife_csi.SUITE}:{clue}:{image[:16]}",
        "protocol_version": 1,
        "clue_type": clue,
        "image_sha256": image,
        **{f"correct_{key.replace('species', 'taxon')}": value for key, value in lineage.items()},
        "system_prompt": wildlife_csi.SYSTEM_PROMPT,
        "user_prompt": wildlife_csi.USER_PROMPT.format(country),
        "location": {
            "level": "country",
            "country": country,
            "observation_id": observation,
            "basis": wildlife_csi.LOCATION_BASES[-1 if is_example else 0],
            "is_observation_location": not is_example,
            "source_url": "https://synthetic.invalid",
        },
        "source": {
            "observation_id": observation,
            "image_path": f"{observation}_0.jpg",
            "inat": {**lineage, **observed},
        },
    }
