"""Image classifiers and functions on camera-trap photos."""

import json
import os
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from assets_tests.support import networks
from assets_tests.support.files import model, read_csv, run, suite, write, write_csv
from assets_tests.support.steps import evaluate, summary, table, tasks_of
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError

COLOURS = {"fox": (200, 20, 20), "deer": (20, 200, 20), "empty": (20, 20, 200)}
FUNCTION = """
import json
import numpy as np
from PIL import Image

WEIGHT, LABELS = json.load(open("NAME.json"))

def predict(path):
    pixels = np.asarray(Image.open(path).convert("RGB").resize((4, 4), Image.BILINEAR)).ravel() / 255
    return dict(zip(LABELS, WEIGHT @ pixels))
"""


def photos(names=("fox", "fox", "deer", "empty")):
    Path("golden").mkdir(exist_ok=True)
    for number, name in enumerate(names):
        Image.new("RGB", (40 + number, 30), COLOURS[name]).save(f"golden/{number}.png")
    write("m/labels.txt", "Vulpes vulpes_Red Fox\nDeer\nblank\n")
    write("golden/synonyms.csv", "old,new\nfox,Vulpes vulpes\n")
    return write_csv("golden/manifest.csv", [{"path": f"{n}.png", "label": name} for n, name in enumerate(names)])


def by_colour(channels_first=False):
    """Returns weights that give each class a logit for the share of its colour in 2 by 2 pixels."""
    weight = 3 * np.eye(3) - 1
    return np.repeat(weight, 4, axis=1) if channels_first else np.tile(weight, 4)


def configure(path, task="naming", **image):
    model("m", adapter=path.suffix[1:], path=str(path), image=image)
    suite("s", dataset={"kind": "golden", "path": "golden"}, task=task, models=["m"], gate={"baseline": "m"})


@pytest.mark.parametrize("manifest", ["labels.csv", "coco_annotations.json"])
@pytest.mark.parametrize("adapter", ["onnx", "python"])
@pytest.mark.slow
def test_on_ena24_one_update_passes_and_another_is_blocked(real_data, adapter, manifest):
    folder = real_data / "cameratraps/ena24"
    rows = read_csv(folder / "labels.csv")
    labels = sorted({row["label"] for row in rows})
    opened = (Image.open(folder / row["filepath"]).convert("RGB") for row in rows)
    pixels = np.array([np.asarray(each.resize((4, 4), Image.BILINEAR)).ravel() / 255 for each in opened])
    truths = np.array([labels.index(row["label"]) for row in rows])
    fox = labels.index("Grey Fox")
    lessons = {
        "base": np.where(np.arange(21) == 0, fox, truths),
        "better": truths,
        "worse": np.where(truths == fox, 0, truths),
    }
    configs = {}
    for name, taught in lessons.items():
        weight = np.linalg.lstsq(pixels, np.eye(7)[taught], rcond=None)[0].T
        if adapter == "onnx":
            write("labels.txt", "\n".join(labels).replace("Grey", "Gray").lower())
            networks.linear_onnx(f"{name}.onnx", ["n", 4, 4, 3], weight, np.zeros(7))
            configs[name] = model(name, adapter="onnx", path=f"{name}.onnx", image={"size": 4})
        else:
            write(f"{name}.json", json.dumps([weight.tolist(), labels]))
            write(f"{name}.py", FUNCTION.replace("NAME", name))
            configs[name] = model(name, adapter="python", entry=f"{name}.py:predict", files=[f"{name}.json"])
    gate = ModelEvaluator(baseline=configs["base"])
    better, worse = (gate.evaluate(configs[name], folder / manifest) for name in ("better", "worse"))
    assert (better.verdict, better.overall_accuracy) == ("passed", 1)
    assert (worse.verdict, worse.regressed) == ("regressed", ["Grey Fox", "American Black Bear"])


@pytest.mark.parametrize(
    ("quantization", "image"),
    [
        (None, {}),
        (None, {"mean": 127.5, "std": 127.5}),
        (("uint8", (1 / 255, 0), (0.1, 128)), {}),
        (("int8", (1 / 255, -128), (0.1, 0)), {}),
        (("int8", (1 / 127, 0), (0.125, 10)), {"mean": 0.5, "std": [0.5, 0.5, 0.5]}),
    ],
)
def test_tflite_models_and_quantized_ones_give_the_scores_of_their_weights(quantization, image):
    photos()
    configure(networks.linear_tflite("m/m.tflite", [1, 2, 2, 3], {"y": by_colour() / 4}, quantization), **image)
    assert evaluate("s/m").outcome == "passed" and summary("s/m")["accuracy"] == 1
    gap = 3 * 180 / 255 * (2 if image else 1)
    assert [row["score"] for row in table("s/m", "predictions")] == pytest.approx(
        [1 / (1 + 2 * np.exp(-gap))] * 4, abs=0.02
    )


def test_the_preprocessing_is_part_of_the_run_and_a_crop_keeps_the_centre():
    photos(["fox", "deer"])
    framed = Image.new("RGB", (90, 30), COLOURS["deer"])
    framed.paste(COLOURS["fox"], (28, 0, 62, 30))
    framed.save("golden/0.png")
    path = networks.linear_onnx("m/m.onnx", ["n", 3, 2, 2], by_colour(True), np.zeros(3))
    for image, right in (
        ({}, 1),
        ({"crop": True}, 2),
        ({"size": 8, "crop": 2}, 2),
        ({"size": 2}, 1),
        ({"crop": 0.5}, 2),
    ):
        configure(path, **image)
        evaluate("s/m")
        assert summary("s/m")["correct"] == right


def test_empty_frames_and_bursts_from_coco_are_judged_by_detection():
    photos(["fox", "fox", "deer", "empty", "fox", "deer"]).unlink()
    coco = {
        "images": [{"id": f"i{n}", "file_name": f"{n}.png", "seq_id": "a" if n < 2 else n} for n in range(6)],
        "categories": [{"id": n, "name": name} for n, name in enumerate(["empty", "fox", "deer"])],
        "annotations": [
            {"image_id": f"i{n}", "category_id": c} for n, c in [(0, 1), (0, 1), (1, 1), (2, 2), (2, 1), (3, 0), (4, 0)]
        ],
    }
    write("golden/coco.json", json.dumps(coco))
    configure(networks.linear_onnx("m/m.onnx", ["n", 2, 2, 3], by_colour(), np.zeros(3)), "detection")
    assert evaluate("s/m").comparison.units == 4 and tasks_of("s").left_out == {
        "photos with no annotation by a person (5.png)": 1
    }
    counts = {
        row["species"]: [row[c] for c in ("true_positives", "false_positives", "false_negatives")]
        for row in table("s/m", "species_metrics")
    }
    assert counts == {"deer": [1, 0, 0], "fox": [2, 1, 1]}
    assert (summary("s/m")["overall_precision"], summary("s/m")["false_alarms_per_hour"]) == (0.75, None)

    networks.linear_onnx("m/blind.onnx", ["n", 2, 2, 3], by_colour(), [0, -50, 0])
    blind = model("blind", adapter="onnx", path="m/blind.onnx", image={})
    options = ["--baseline", "configs/models/m.yaml", "--dataset", "golden", "--output", "report.html"]
    assert "for deer (1.000 to 0.000)" in run("orpheus-model-eval", "--model", blind, *options, exits=1).stdout
    assert "data:image/jpeg" in Path("report.html").read_text() and "an hour" not in Path("report.html").read_text()


@pytest.mark.parametrize(
    ("shape", "image", "cause"),
    [
        (["n", 3, 2, 2], {"size": 4}, "gives 4 by 4"),
        (["n", 3, "h", "w"], {}, "Give it as `image.size`"),
        (["n", 3, 2, 2], {"layout": "NHWC"}, "no nhwc photo"),
        (["n", 144_000], {}, "Remove `image` if it classifies sound"),
        (["n", 3, 2, 2], {"size": 2, "crop": 4}, "is cut from `size`"),
        (["n", 3, 2, 2], None, "model YAML with its preprocessing under `image`"),
    ],
)
def test_preprocessing_that_does_not_fit_is_refused(shape, image, cause):
    photos()
    path = networks.constant("m/m.onnx", shape)
    with pytest.raises(WildlifeError, match=cause):
        ModelEvaluator().evaluate(
            path if image is None else model("m", adapter="onnx", path=str(path), image=image), "golden"
        )


@pytest.mark.skipif(not os.environ.get("WILDLIFE_LIVE_TIMM"), reason="WILDLIFE_LIVE_TIMM names no model; it needs timm")
def test_a_pretrained_model_answers_as_with_its_own_librarys_preprocessing(real_data):
    import timm
    import torch

    net = timm.create_model(os.environ["WILDLIFE_LIVE_TIMM"], pretrained=True).eval()
    own = timm.data.resolve_model_data_config(net)
    names = timm.data.ImageNetInfo().label_descriptions(detailed=True)
    write("m/labels.txt", "\n".join(names))
    torch.onnx.export(net, (torch.zeros(1, *own["input_size"]),), "m/m.onnx")
    image = {
        "crop": own["crop_pct"],
        "mean": list(own["mean"]),
        "std": list(own["std"]),
        "interpolation": own["interpolation"],
    }
    model("m", adapter="onnx", path="m/m.onnx", image=image)
    for manifest in (real_data / "photos/manifest.csv", real_data / "cameratraps/ena24/labels.csv"):
        suite("s", dataset={"kind": "golden", "path": str(manifest)}, models=["m"])
        evaluate("s/m")
        for row in table("s/m", "predictions"):
            batch = timm.data.create_transform(**own)(Image.open(manifest.parent / row["task_id"]).convert("RGB"))[None]
            score, best = net(batch).softmax(1).detach().max(1)
            assert (row["label"], row["score"]) == (names[best], pytest.approx(float(score), abs=1e-4))
        print(manifest.parent.name, summary("s/m")["correct"], "of", summary("s/m")["tasks"])


def test_one_logit_gets_a_sigmoid():
    photos(["deer", "empty"])
    write("m/labels.txt", "deer")
    configure(networks.linear_onnx("m/m.onnx", ["n", 2, 2, 3], by_colour()[1:2], [0]), "detection")
    evaluate("s/m")
    assert summary("s/m")["overall_precision"] == summary("s/m")["overall_recall"] == 1


def test_a_classifier_finds_in_a_sequence_what_it_finds_in_any_frame():
    rows = read_csv(photos(["empty", "fox", "deer", "empty", "empty"]))
    write_csv("golden/manifest.csv", [{**row, "sequence": name} for row, name in zip(rows, "aaabb")])
    configure(networks.linear_onnx("m/m.onnx", ["n", 2, 2, 3], by_colour(), np.zeros(3)))
    suite("s", dataset={"kind": "golden", "path": "golden"}, per="sequence", models=["m"])
    evaluate("s/m")
    assert [row["heard"] for row in table("s/m", "scores")] == [{"deer": "0", "fox": "0"}, {}]
