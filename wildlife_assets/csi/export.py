"""Lays a run out as Wildlife CSI publishes them, with private hosts and headers taken out."""

from __future__ import annotations

import gzip
import json
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row, json_text, jsonl_text, read_json
from wildlife_assets.core.hashing import sha256, sha256_file, sha256_json
from wildlife_assets.core.nesting import parse_json
from wildlife_assets.csi.confusion_file import write_confusion
from wildlife_assets.csi.extractor import replay_yaml
from wildlife_assets.runs.journal import Journal
from wildlife_assets.runs.run import Run

_PUBLIC_HOST = re.compile(
    r"api\.openai\.com|openrouter\.ai|generativelanguage\.googleapis\.com|.*\.boson\.ai|.*\.invalid"
)
_PUBLIC_HEADERS = {"content-type", "content-length", "date", "retry-after"}
_MODELS_OWN = {"predictions", "decision", "raw_answer"}
_CACHES = ("score/resolutions.jsonl", "score/extractions.jsonl")
_UNCHANGED = ("score/scores.jsonl", "score/review_queue.jsonl", "reviews.csv")
Files = dict[str, bytes]


class Redactor:
    """Replaces private hosts, and drops the response headers that name an account or a deployment."""

    def __init__(self, run: Run) -> None:
        hosts = {urlsplit(endpoint).hostname or "" for endpoint in _endpoints(run) if endpoint}
        private = sorted((host for host in hosts if host and not _PUBLIC_HOST.fullmatch(host)), key=len, reverse=True)
        # A one-word host, such as a container's name, is an ordinary word outside a URL.
        forms = [re.escape(host) if "." in host else rf"(?<=//)\[?{re.escape(host)}\]?" for host in private]
        self._hosts = re.compile(rf"(?i)(?:{'|'.join(forms) or '(?!)'})(?::\d+)?")

    def __call__(self, value: Any, key: str = "") -> Any:
        if key in _MODELS_OWN:
            return value
        if isinstance(value, str):
            return self._hosts.sub(
                lambda host: f"{'azure' if 'azure' in host[0] else 'private'}-endpoint.invalid", value
            )
        if isinstance(value, dict):
            return {
                k: self(v, k) for k, v in value.items() if key != "response_headers" or k.lower() in _PUBLIC_HEADERS
            }
        return [self(item) for item in value] if isinstance(value, list) else value


def _endpoints(run: Run) -> Iterator[str | None]:
    """Yields every address that the run's files name."""
    manifest, summary = run.manifest(), run.folder / "score/summary.json"
    for settings in (manifest.get("adapter_config", {}), *manifest.get("sessions", [])):
        yield settings.get("endpoint")
    extractions = (row.get("extraction", {}) for row in Journal(run.folder / _CACHES[1]).rows())
    for call in (*run.journal.rows(), *extractions):
        yield (call.get("provider") or {}).get("request", {}).get("endpoint")
        # Bedrock's host is stored nowhere but in the text of a connection's error.
        for attempt in (call, *call.get("attempts_detail", [])):
            yield from re.findall(r"https?://[\w.-]+", attempt.get("error") or "")
    if summary.exists():
        yield (read_json(summary).get("extractor_config") or {}).get("endpoint")


def published_files(run: Run, predictions: bytes, files: Files, redact: Redactor) -> Files:
    summary = redact(read_json(run.folder / "score/summary.json"))
    summary["predictions_sha256"] = sha256(predictions)
    files["predictions.jsonl.gz"] = gzip.compress(predictions, mtime=0)
    if extractor := summary["extractor_config"]:
        summary["extractor_identity"] = sha256_json(extractor)
        files["extractor.yaml"] = replay_yaml(extractor).encode()
    for name in _CACHES:
        if rows := Journal(run.folder / name).rows():
            bound = [key for key in ("predictions_sha256", "extractor_identity") if key in rows[0]]
            files[name] = jsonl_text({**redact(row), **{key: summary[key] for key in bound}} for row in rows).encode()
            summary[f"{Path(name).stem}_sha256"] = sha256(files[name])
    files.update({name: (run.folder / name).read_bytes() for name in _UNCHANGED if (run.folder / name).exists()})
    files["score/summary.json"] = json_text(summary).encode()
    with tempfile.TemporaryDirectory() as scratch:
        for name in ("scores.jsonl", "summary.json"):
            Path(scratch, name).write_bytes(files[f"score/{name}"])
        files["score/confusion_matrix.json"] = write_confusion(Path(scratch)).read_bytes()
    return {**files, "publication.json": json_text(_publication(run, summary, predictions, files)).encode()}


def _publication(run: Run, summary: Row, predictions: bytes, files: Files) -> Row:
    """Says what was changed for publishing, with the hash of each file before and after."""
    sources = ["predictions.jsonl", *files]
    return {
        "format_version": 1,
        "model_id": summary["model_id"],
        "tasks_hash": summary["tasks_hash"],
        "changes": [
            "Private hosts are replaced with names under .invalid.",
            "Response headers that may name an account are dropped.",
            "The caches and the summary are bound to the files as published.",
            "Answers, usage, costs and grades are unchanged.",
        ],
        "predictions": {
            "file": "predictions.jsonl.gz",
            "rows": predictions.count(b"\n"),
            "uncompressed_sha256": sha256(predictions),
        },
        "published_files_sha256": {name: sha256(content) for name, content in files.items()},
        "source_files_sha256": {
            name: sha256_file(run.folder / name) for name in sources if (run.folder / name).exists()
        },
    }


def published_index(existing: bytes | None, files: Files, directory: str, label: str) -> bytes:
    publication, summary = json.loads(files["publication.json"]), json.loads(files["score/summary.json"])
    try:
        index = parse_json(existing or "{}")
        others = [entry for entry in index.get("models", []) if entry["directory"] != directory]
    except (ValueError, KeyError, TypeError, AttributeError):
        raise WildlifeError("The destination's index.json is not an index of runs. Export to another folder.") from None
    if others and index.get("tasks_hash") != summary["tasks_hash"]:
        raise WildlifeError("The destination's index.json lists runs of other tasks. Export to another folder.")
    entry = {
        "model_id": summary["model_id"],
        "directory": directory,
        "label": label,
        "exact_accuracy": summary["exact_accuracy"],
        "archive_bytes": len(files["predictions.jsonl.gz"]),
        "prediction_records": publication["predictions"]["rows"],
        "original_predictions_sha256": publication["source_files_sha256"]["predictions.jsonl"],
        "published_predictions_sha256": summary["predictions_sha256"],
    }
    models = sorted([*others, entry], key=lambda each: -each.get("exact_accuracy", 0))
    return json_text({"format_version": 1, "tasks_hash": summary["tasks_hash"], "models": models}).encode()
