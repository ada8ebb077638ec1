"""Camera-trap sets of tiny photos, and SpeciesNet's results that say what a test dictates."""

import io
import json

from PIL import Image

from assets_tests.support.files import write, write_csv
from assets_tests.support.steps import gate_run
from wildlife_assets import ModelEvaluator

CLASSES = {
    "red fox": "a;mammalia;carnivora;canidae;vulpes;vulpes;red fox",
    "coyote": "b;mammalia;carnivora;canidae;canis;latrans;coyote",
    "roe deer": "c;mammalia;artiodactyla;cervidae;capreolus;capreolus;roe deer",
    "human": "d;mammalia;primates;hominidae;homo;sapiens;human",
    "vulpes species": "e;mammalia;carnivora;canidae;vulpes;;vulpes species",
    "canine family": "f;mammalia;carnivora;canidae;;;canine family",
    "cat family": "g;mammalia;carnivora;felidae;;;cat family",
    "animal": "h;;;;;;animal",
    "no cv result": "i" + ";no cv result" * 6,
    "": "j;;;;;;blank",
}
FOX, DEER, FRAMES = "red fox", "roe deer", 3
VISITS = [FOX] * 10 + [DEER] * 10 + [""] * 5


def jpeg(number):
    data = io.BytesIO()
    Image.new("RGB", (12, 8), (number % 256, 90, 40)).save(data, "JPEG", comment=str(number))
    return data.getvalue()


def photos(*paths, folder="golden"):
    for number, path in enumerate(paths):
        write(f"{folder}/{path}", jpeg(number))


def path_of(visit, frame):
    return f"cam{visit % 2}/{visit:02}-{frame}.jpg"


def bursts(visits=VISITS, frames=FRAMES, folder="golden", **columns):
    rows = [
        {"path": path_of(visit, frame), "label": name, "sequence": f"s{visit}", "camera": f"cam{visit % 2}", **columns}
        for visit, name in enumerate(visits)
        for frame in range(frames)
    ]
    photos(*(row["path"] for row in rows), folder=folder)
    return write_csv(f"{folder}/manifest.csv", rows)


def results(name, visits=VISITS, frames=FRAMES, missed=()):
    """Each visit gets one answer in all of its frames, but for the frames that are `missed`."""

    def entry(visit, frame, answer):
        box = {"label": "animal", "conf": 0.9, "bbox": [0.1 * frame, 0.2, 0.3, 0.4]}
        answered = {"prediction": CLASSES[answer], "prediction_score": 0.5 + 0.1 * frame}
        return {"filepath": f"/card/{path_of(visit, frame)}", **answered, "detections": [box] if answer else []}

    entries = [
        entry(visit, frame, "" if frame in missed else answer)
        for visit, answer in enumerate(visits)
        for frame in range(frames)
    ]
    return str(write(f"{name}.json", json.dumps({"predictions": entries})))


def judged(new="new.json", baseline="old.json", reason=None, save_to=None, **options):
    return gate_run(ModelEvaluator(baseline=baseline, **options), new, reason=reason, save_to=save_to)
