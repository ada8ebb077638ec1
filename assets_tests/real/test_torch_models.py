"""Real models that need PyTorch: a vision server, an encoder like AVES, and BatDetect2. See `make test-real`."""

import json
import os
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest

from assets_tests.support import sounds
from assets_tests.support.files import model, read_csv, suite, write, write_csv
from assets_tests.support.services import eventually, free_port, listens, service
from assets_tests.support.steps import evaluate, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.hashing import sha256_file
from wildlife_assets.media import audio

pytestmark = pytest.mark.slow


@pytest.fixture
def torch_bin():
    if not os.environ.get("WILDLIFE_TEST_TOOLS"):
        pytest.skip("`make test-real` installs PyTorch and transformers")
    os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
    return Path(os.environ["WILDLIFE_TEST_TOOLS"]) / "torch/bin"


def with_torch(torch_bin, code):
    done = subprocess.run([torch_bin / "python", "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr[-3000:]


DOWNLOAD = """
from huggingface_hub import snapshot_download
import shutil
found = snapshot_download("HuggingFaceTB/SmolVLM-256M-Instruct", allow_patterns=["*.json", "*.txt", "*.safetensors"])
shutil.copytree(found, "vlm")
"""


def test_a_real_vision_server_is_shown_each_photo(real_data, torch_bin):
    with_torch(torch_bin, DOWNLOAD)
    # By default it cuts a photo into 17 tiles, which takes a minute on two cores.
    settings = Path("vlm/preprocessor_config.json")
    whole = {"do_image_splitting": False, "size": {"longest_edge": 512}}
    write(settings, json.dumps({**json.loads(settings.read_text()), **whole}))
    rows = read_csv(real_data / "photos/manifest.csv")
    rows = [row for row in rows if row["scientific_name"] in ("Ursus arctos", "Lycaon pictus")]
    write_csv("golden/manifest.csv", [{**row, "path": real_data / "photos" / row["path"]} for row in rows])

    port = free_port()
    keys = {"max_output_tokens": 16, "temperature": 0, "timeout_s": 600, "retries": 1}
    model("vlm", model=str(Path("vlm").absolute()), base_url=f"http://127.0.0.1:{port}/v1", **keys)
    suite("s", dataset={"kind": "golden", "path": "golden"}, models=["vlm"], max_workers=1, offline=True)
    serve = [torch_bin / "transformers", "serve", "--host", "127.0.0.1", "--port", port, "--dtype", "float32"]
    with service("server", "env", "HF_HUB_OFFLINE=1", *serve) as server:
        eventually(lambda: listens(port) or server.poll() is not None)
        assert server.poll() is None, Path("server.log").read_text()[-3000:]
        verdict = evaluate("s/vlm")
    replies = table("s/vlm", "predictions")
    print(*((row["status"], row["reply"]) for row in replies), sep="\n")
    assert verdict.outcome == "ungated" and all(row["prompt_tokens"] > 0 for row in replies)
    # The prompt is the same for every photo, so only the pictures can make the replies differ.
    assert len({row["reply"] for row in replies}) == len(rows) == 2


EXPORT = """
import numpy, torch, transformers
encoder = transformers.Wav2Vec2Model.from_pretrained("facebook/wav2vec2-base-960h", attn_implementation="eager").eval()
samples = torch.from_numpy(numpy.load("samples.npy"))[None]
with torch.no_grad():
    numpy.save("expected.npy", encoder(samples).last_hidden_state[0].mean(0).numpy())
axes = {"audio": {0: "batch", 1: "samples"}, "frames": {0: "batch", 1: "frames"}}
names = {"input_names": ["audio"], "output_names": ["frames"]}
torch.onnx.export(encoder, samples[:, :8000], "wav2vec2.onnx", dynamic_axes=axes, dynamo=False, **names)
"""


def test_wav2vec2_gives_its_own_embeddings_and_learns_a_head(real_data, torch_bin):
    rows = read_csv(real_data / "birds/manifest.csv")
    for species in ("Spinus psaltria", "Zonotrichia leucophrys"):
        paths = [real_data / "birds" / row["path"] for row in rows if row["scientific_name"] == species]
        for folder, path in zip(("golden", "train", "train"), paths):
            clip = write(f"{folder}/{species}/{path.stem}.wav", sounds.wav(audio.load(path, 16_000, 2), 16_000))
    np.save("samples.npy", audio.load(clip, 16_000))
    with_torch(torch_bin, EXPORT)

    report = ModelEvaluator().evaluate(model("m", adapter="onnx", path="wav2vec2.onnx", train="train"), "golden")
    assert sum(each.sample_count for each in report.per_species.values()) == 2
    (cached,) = Path("data/cache/outputs").glob(f"*/{sha256_file(clip)}.npz")
    gap = np.abs(np.load(cached)["outputs"] - np.load("expected.npy")).max()
    print(f"The embedding differs from PyTorch's by at most {gap:.1e}")
    assert gap < 1e-3
    # Four recordings are too few to learn birds from, but the head must know those four.
    (head,) = Path("data/cache/outputs").glob("*/head-*.npz")
    saved = model("saved", adapter="onnx", path="wav2vec2.onnx", head=str(head))
    assert ModelEvaluator().evaluate(saved, "train").overall_accuracy == 1


BATDETECT2 = """
from batdetect2 import api

def predict(path):
    calls = api.process_file(path)["pred_dict"]["annotation"]
    return [(call["start_time"], call["end_time"], call["class"], call["class_prob"]) for call in calls]
"""
SAVE = """
import pathlib
from batdetect2 import api
from batdetect2.utils.detector_utils import save_results_to_file
for path in pathlib.Path("golden").glob("*.wav"):
    save_results_to_file(api.process_file(str(path)), f"out/{path.name}")
"""
BATS = {"MYOMYS": "Myotis mystacinus", "EPTSER": "Eptesicus serotinus", "RHIFER": "Rhinolophus ferrumequinum"}


def test_batdetect2_as_a_function_equals_its_files(real_data, torch_bin):
    shutil.copytree(real_data / "bats/batdetect2/audio", "golden", copy_function=shutil.copyfile)
    Path("golden").chmod(0o755)
    rows = [{"path": path.name, "label": BATS[path.name.split("-")[1]]} for path in Path("golden").glob("*.wav")]
    write_csv("golden/manifest.csv", rows)
    with_torch(torch_bin, SAVE)
    for form in ("csv", "json"):
        shutil.copytree("out", form, ignore=lambda _, names, form=form: [n for n in names if not n.endswith(form)])
        model(form, adapter="results", path=form)
    entry = f"{write('mine.py', BATDETECT2)}:predict"
    model("function", adapter="python", entry=entry, python=str(torch_bin / "python"))
    names = ["function", "csv", "json"]
    suite("s", dataset={"kind": "golden", "path": "golden"}, task="detection", models=names)
    for name in names:
        evaluate(f"s/{name}")
    found = table("s/function", "detections")
    assert found == table("s/csv", "detections") == table("s/json", "detections")
    assert sum(row["outcome"] == "hit" for row in found) == 3
