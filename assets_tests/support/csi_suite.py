"""Synthetic suites in Wildlife CSI's official format. The hashes are computed here, apart from the product's."""

import hashlib
import io
import json
from pathlib import Path

import yaml
from PIL import Image

from assets_tests.support.files import model, suite, write
from assets_tests.support.providers import COYOTE, FOX, WOLF, WOODRAT
from wildlife_assets.csi.suite import SYSTEM_PROMPT, USER_PROMPT

NAME = "wildlife-csi-country-v1"
CLUES = ("bone", "egg", "feather", "feces", "footprint")
SPECIES = (COYOTE, WOLF, FOX, WOODRAT)
BUCKET = "traces"


def sha(data):
    return hashlib.sha256(data.encode() if isinstance(data, str) else data).hexdigest()


def jsonl(rows):
    return "".join(json.dumps(row, sort_keys=True) + "\n" for row in rows)


def jpeg(number):
    data = io.BytesIO()
    Image.new("RGB", (8, 8), "tan").save(data, "JPEG", comment=str(number))
    return data.getvalue()


def task(number, on_s3):
    digest, species, clue = sha(jpeg(number)), SPECIES[number % 4], CLUES[number % 5]
    family, genus = species["ancestors"]
    truth = {"species": species, "genus": genus, "family": family}
    inat = {f"{rank}{end}": step[key] for rank, step in truth.items() for end, key in (("", "name"), ("_id", "id"))}
    observation, example = str(1000 + number), number == 7
    location = {
        "level": "country",
        "country": "Canada",
        "observation_id": observation,
        "is_observation_location": not example,
    }
    location.update(
        basis="species_occurrence_example" if example else "observation_public_place", source_url="https://x.invalid"
    )
    return {
        "task_id": f"{NAME}:{clue}:{digest[:16]}",
        "protocol_version": 1,
        "clue_type": clue,
        "image_sha256": digest,
        **({"image_s3_uri": f"s3://{BUCKET}/media/sha256/{digest[:2]}/{digest}.jpg"} if on_s3 else {}),
        **{f"correct_{key.replace('species', 'taxon')}": value for key, value in inat.items()},
        "system_prompt": SYSTEM_PROMPT,
        "user_prompt": USER_PROMPT.format("Canada"),
        "location": location,
        "source": {
            "observation_id": observation,
            "image_path": f"test/{observation}_0_jpg.jpg",
            "inat": {**inat, "observation_id": observation, "photo_index": 0},
        },
    }


def write_suite(folder, tasks, storage=None):
    folder = Path(folder)
    files = {
        "tasks.jsonl": jsonl(tasks),
        "sources.jsonl": jsonl({"task_id": t["task_id"], "source": t["source"]} for t in tasks),
        "locations.jsonl": jsonl({"task_id": t["task_id"], "location": t["location"]} for t in tasks),
        "selection.jsonl": jsonl([{"selected": False}, *({"selected": True, "task_id": t["task_id"]} for t in tasks)]),
    }
    manifest = {
        "suite": NAME,
        "protocol_version": 1,
        "tasks": len(tasks),
        "tasks_hash": sha(jsonl(sorted(tasks, key=lambda t: t["task_id"])).replace("\n", "")),
        "source_sha256": sha(files["sources.jsonl"]),
        "locations_sha256": sha(files["locations.jsonl"]),
        "selection": {"ledger_sha256": sha(files["selection.jsonl"])},
        **({"storage": storage} if storage else {}),
    }
    for name, content in {**files, "manifest.json": json.dumps(manifest)}.items():
        write(folder / name, content)
    return folder / "tasks.jsonl"


class Traces:
    def __init__(self, size, folder="suite", on_s3=False):
        self.tasks = [task(number, on_s3) for number in range(size)]
        self._numbers = {each["image_sha256"]: number for number, each in enumerate(self.tasks)}
        storage = {"kind": "s3", "bucket": BUCKET, "image_prefix": "media/sha256/", "region": "us-east-1"}
        self.path = write_suite(folder, self.tasks, storage if on_s3 else None)
        if not on_s3:
            for digest, number in self._numbers.items():
                write(f"{folder}/images/{digest}.jpg", jpeg(number))

    def number(self, call):
        return self._numbers[call.sha256]

    def right(self, call):
        return f"ANIMAL: {self.tasks[self.number(call)]['correct_taxon']}"

    def configure(self, providers, suite_keys=None, **model_keys):
        """The suite `csi`, the model `m` and an extractor."""
        model("m", **providers.config(**model_keys))
        write("configs/extractors/answer.yaml", yaml.safe_dump(providers.config(model="extractor")))
        suite(
            "csi",
            **{
                "dataset": {"kind": "wildlife-csi", "path": str(self.path.parent)},
                "models": ["m"],
                **(suite_keys or {}),
            },
        )
        return self
