"""Faults of providers, downloads, caches and the disk, on real processes. Each rerun scores as an undisturbed run."""

import io
import os
import shutil
import struct
import threading
import time
import zlib
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from types import SimpleNamespace

import pytest
from PIL import Image

from assets_tests.support import forks, sounds
from assets_tests.support.csi_suite import Traces, jpeg
from assets_tests.support.files import BIN, model, read_json, read_jsonl, run, suite, write
from assets_tests.support.providers import HANG_UP, Reply, chat
from assets_tests.support.steps import evaluate, partition, table
from wildlife_assets import ModelEvaluator
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.limits import REPLY_BYTES, TABLE_BYTES
from wildlife_assets.csi.paths import IMAGE_CACHE
from wildlife_assets.media import audio, photo
from wildlife_assets.tables.reader import read_table

GATE = ["orpheus-model-eval", "--model", "models/better.onnx", "--baseline", "models/base.onnx", "--dataset", "golden"]


def benchmark(out, *options):
    return ["csi", "benchmark", "--models", "m", "--tasks", "suite/tasks.jsonl", "--out", out, *options]


def scores(out):
    return Path(out, "m/score/scores.jsonl").read_bytes()


def with_room(size, program, *arguments):
    """No file can grow past `size`, which fails a write halfway as a full disk does."""
    done = forks.run_script([str(BIN / program), *arguments], timeout=600, largest_file=size)
    assert done.returncode == 2 and "free space" in done.stderr and "Traceback" not in done.stderr, done.stderr


@contextmanager
def serving(respond):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.rfile.read(int(self.headers.get("Content-Length", 0)))
            with suppress(ConnectionError):
                respond(self)

        do_POST = do_GET

        def log_message(self, *arguments):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    try:
        yield f"http://127.0.0.1:{server.server_port}"
    finally:
        server.shutdown()
        server.server_close()


def send(request, data, cut):
    request.send_response(200)
    request.send_header("Content-Length", len(data))
    request.end_headers()
    request.wfile.write(data[: len(data) // 2] if cut else data)


@pytest.mark.parametrize("adapter", ["openai-compatible", "bedrock-converse"])
@pytest.mark.slow
def test_a_provider_that_hangs_drops_connections_or_sends_html(providers, adapter):
    traces, released = Traces(10).configure(providers, adapter=adapter, timeout_s=1, retries=1), threading.Event()
    faults = [
        lambda: released.wait(60) and HANG_UP,
        lambda: HANG_UP,
        lambda: Reply("<html>Gateway</html>"),
        lambda: Reply('{"choices": [', headers={"Content-Length": 900}),
        lambda: chat("x" * REPLY_BYTES),
    ]
    providers.answer = lambda call: faults[n - 5]() if (n := traces.number(call)) >= 5 else traces.right(call)
    run(*benchmark("disturbed"))
    released.set()
    rows = read_jsonl("disturbed/m/predictions.jsonl")
    assert sorted(row["status"] for row in rows) == ["answered"] * 5 + ["transport_error"] * 5
    assert sum("limit of 16 MB" in (row["error"] or "") for row in rows) == 1
    assert Path("disturbed/m/predictions.jsonl").stat().st_size < 100_000
    providers.answer, providers.calls[:] = traces.right, []
    model("m", **providers.config(adapter=adapter))
    run(*benchmark("disturbed", "--retry-failed"))
    assert len(providers.calls) == 5
    run(*benchmark("calm"))
    assert scores("disturbed") == scores("calm")


def test_a_reply_that_never_ends_is_a_failed_call(providers):
    def trickle(request):
        request.send_response(200)
        request.end_headers()
        while True:
            request.wfile.write(b" ")
            time.sleep(0.01)

    with serving(trickle) as url:
        Traces(1).configure(providers, base_url=url, timeout_s=0.2, retries=0)
        evaluate("csi/m")
    assert table("csi/m", "predictions")[0]["error"].startswith("ReadTimeout")


def test_a_download_that_is_cut_off(providers):
    traces = Traces(4, on_s3=True).configure(providers)
    providers.answer = traces.right
    photos = {task["image_sha256"]: jpeg(number) for number, task in enumerate(traces.tasks)}
    cuts = {digest: 1 if number else 99 for number, digest in enumerate(photos)}

    def respond(request):
        digest = Path(request.path).stem
        cuts[digest] -= 1
        send(request, photos[digest], cut=cuts[digest] >= 0)

    with serving(respond) as os.environ["AWS_ENDPOINT_URL"]:
        assert "Could not download" in run(*benchmark("disturbed"), exits=2).stderr and not providers.calls
        kept = {file for file in Path("data/work").rglob("*") if file.is_file()} - {IMAGE_CACHE / ".gitignore"}
        assert all(file.read_bytes() == photos[file.name] for file in kept)
        cuts.update(dict.fromkeys(photos, 1))
        run(*benchmark("disturbed"))
    assert read_json("disturbed/m/score/summary.json")["exact_accuracy"] == 1


def test_a_suite_whose_download_is_cut_off_is_fetched_again(providers):
    Traces(4).configure(providers)
    suite("csi", dataset={"kind": "wildlife-csi", "images": "suite/images"}, models=["m"])
    state = SimpleNamespace(fault=None)

    def respond(request):
        data = Path("suite", Path(request.path).name).read_bytes()
        send(request, data[:-9] if state.fault == "unnoticed" else data, cut=state.fault == "noticed")

    with serving(respond) as os.environ["WILDLIFE_CSI_REPO"]:
        for state.fault in ("noticed", "unnoticed"):
            with pytest.raises(WildlifeError):
                evaluate("csi/m")
        state.fault = None
        assert evaluate("csi/m").outcome == "ungated"


def test_a_disk_that_fills_up_under_the_journal(providers):
    traces = Traces(30).configure(providers)
    providers.answer = traces.right
    with_room(30_000, *benchmark("disturbed"))
    recorded = Path("disturbed/m/predictions.jsonl").read_bytes().rpartition(b"\n")[0]
    run(*benchmark("disturbed"))
    assert recorded and Path("disturbed/m/predictions.jsonl").read_bytes().startswith(recorded)
    assert len(providers.calls) <= 30 + 2
    run(*benchmark("calm"))
    assert scores("disturbed") == scores("calm")


def test_no_call_is_paid_for_whose_reply_would_find_no_room(providers, monkeypatch):
    Traces(5).configure(providers)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(total=10**9, free=4096))
    with pytest.raises(WildlifeError, match="is full, so no more calls are made"):
        evaluate("csi/m")
    assert not providers.calls


def test_a_full_disk_leaves_no_old_pass_and_corrupt_caches_change_no_score():
    sounds.gated("base")
    options = ["--output", "report.md", "--json", "report.json"]
    run(*GATE, *options)
    calm = read_json("report.json")["per_species"]
    with_room(10, *GATE, *options)
    assert not Path("report.md").exists() and not Path("report.json").exists()
    for number, file in enumerate(sorted(Path("data/cache").rglob("*.npz"))):
        data = file.read_bytes()
        file.write_bytes([b"", data[:100], data[:190] + bytes(8) + data[198:]][number % 3])
    shutil.rmtree("data/evaluations")
    run(*GATE, *options)
    assert read_json("report.json")["per_species"] == calm


def test_a_corrupt_cache_of_names_is_set_aside(providers):
    Traces(4).configure(providers)
    run(*benchmark("calm"))
    write("suite/runs/taxon-cache.sqlite3", b"junk" * 1000)
    run(*benchmark("disturbed"))
    assert scores("disturbed") == scores("calm")


def test_a_table_past_the_limit_is_refused_even_when_it_is_packed():
    packer = zlib.compressobj(1, wbits=31)
    blocks = [packer.compress(b"a.wav,Rook\n" * (TABLE_BYTES // 1000)) for _ in range(100)]
    with pytest.raises(WildlifeError, match="larger than the limit of 100 MB"):
        read_table(write("manifest.csv.gz", b"".join([*blocks, packer.flush()])), ["path"])


def test_a_photo_past_the_limit_is_refused_by_its_header():
    small = io.BytesIO()
    Image.new("L", (1, 1)).save(small, "PNG")
    header = b"IHDR" + struct.pack(">II", 16_000, 16_000) + small.getvalue()[24:29]
    with pytest.raises(WildlifeError, match="limit of 250 megapixels"):
        photo.normalize(small.getvalue()[:12] + header + struct.pack(">I", zlib.crc32(header)) + small.getvalue()[33:])


def test_a_chat_model_is_sent_no_more_than_an_hour():
    long = sounds.level(0, 3700, 1000)
    assert len(audio.chat_clip(long, False, 30)) == 30 * 16_000
    with pytest.raises(WildlifeError, match="Set `max_audio_s`"):
        audio.chat_clip(long, False, None)


def test_no_manifest_or_config_makes_it_write_outside_the_workspace(home, monkeypatch):
    (home / "a/b").mkdir(parents=True)
    monkeypatch.chdir(home / "a/b")
    sounds.gated("../../stolen.json")
    evaluate("s/base")
    with pytest.raises(WildlifeError, match="outside the workspace"):
        partition("s/base").promote()
    for id in ("../../../../x", "..", "/x"):
        with pytest.raises(WildlifeError, match="an id"):
            ModelEvaluator().evaluate(model("m", id=id, adapter="onnx", path="models/base.onnx"), "golden")
        suite("s", dataset={"kind": "golden", "path": "golden"}, models=[id])
        with pytest.raises(WildlifeError, match="an id"):
            evaluate("s/base")
    write("golden/manifest.csv", "path,label,sha256\ns3://b/../../x.wav,Rook,../../../../../x\n")
    with pytest.raises(WildlifeError, match="hexadecimal"):
        ModelEvaluator().evaluate("models/base.onnx", "golden")
    assert [list(folder.iterdir()) for folder in (home, home / "a")] == [[home / "a"], [home / "a/b"]]


def test_promote_replaces_no_other_json_file():
    sounds.gated("package.json")
    write("package.json", '{"name": "mine"}')
    evaluate("s/base")
    with pytest.raises(WildlifeError, match="is no baseline, and is not replaced"):
        partition("s/base").promote()
