import hashlib
import io
import json
from pathlib import Path

import pytest
import yaml
from PIL import Image

from assets_tests.support.csi_suite import Traces
from assets_tests.support.files import model, read_json, read_jsonl, suite, write, write_csv
from assets_tests.support.providers import chat, decision, error
from assets_tests.support.steps import evaluate, run_folder, summary, table
from wildlife_assets.config.model import load_hosted_config
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.labels import Label, Taxon
from wildlife_assets.core.tasks import Media, Task, TaskSet
from wildlife_assets.csi.extractor import Extractor
from wildlife_assets.csi.grading import CsiNaming
from wildlife_assets.csi.resolver import Scoring
from wildlife_assets.runs.run import Run

KEY = "csi/m"


def replay_published(sample, folder, extractor):
    """Rebuilds a one-task run around a published grade, with the caches that it had, and scores it offline."""
    ids = [sample[f"truth_{rank}_id"] for rank in ("species", "genus", "family")]
    id, truth, reply = sample["task_id"], sample["truth"], sample["raw_answer"]
    digest = sample.get("image_sha256", "0")
    lineage = Taxon(ids[0], truth, "species", *ids)
    task = Task(
        id, (Media("", "", digest, ""),), truth, "", "", (), lineage, id.split(":")[1], "observation_public_place"
    )
    tasks = TaskSet((task,), "hash", "naming", "image", {truth: Label(truth)}, 1, 1)
    status = sample["parse_status"] if sample["parse_method"] is None else "answered"
    row = {"task_id": id, "model_id": "m", "tasks_hash": "hash", "image_sha256": digest, "status": status}
    predictions = write(folder / "predictions.jsonl", json.dumps({**row, "predictions": [{"taxon": reply}]}) + "\n")
    bound = {"tasks_hash": "hash", "predictions_sha256": sha256(predictions.read_bytes())}
    helped = sample.get("extractor") or {}
    looked_up = {id: (sample["parsed_answer"], None if helped else sample["resolution"])}
    if helped:
        chosen = {
            "decision": helped["decision"],
            "source_span": helped["source_span"],
            "uncertain": False,
            "reason": "",
        }
        extraction = {"status": helped["status"], **({"decision": chosen} if helped["decision"] else {})}
        row = {"task_id": id, "raw_answer_sha256": sha256(reply), "extractor_identity": extractor.identity}
        write(folder / "score/extractions.jsonl", json.dumps({**row, **bound, "extraction": extraction}) + "\n")
        looked_up[f"{id}:extractor"] = (helped["source_span"], sample["resolution"])
    rows = [
        {"task_id": key, "answer": name, "resolution": found, **bound}
        for key, (name, found) in looked_up.items()
        if name
    ]
    write(folder / "score/resolutions.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    grading = CsiNaming(tasks, Run(predictions), Scoring(Path("unused"), extractor=extractor))
    replies = grading.run.replies(tasks)
    grading.score(replies, json.loads(json.dumps(grading.resolve(replies, online=False))))
    return folder / "score/scores.jsonl"


@pytest.fixture
def published_extractor(real_data):
    return Extractor(load_hosted_config(real_data / "wildlife-csi/examples/extractor.yaml"))


def test_all_70_published_replies_get_their_published_parse_and_grade(real_data, published_extractor):
    samples = read_jsonl(real_data / "wildlife-csi/graded-replies.jsonl")
    assert len(samples) == 70
    for number, sample in enumerate(samples):
        (ours,) = read_jsonl(replay_published(sample, Path(str(number)), published_extractor))
        shared = sample.keys() - {"model", "extractor"}
        assert {key: ours[key] for key in shared} == {key: sample[key] for key in shared}
        helped = sample["extractor"] or {}
        assert (ours["extractor_status"], ours["extractor_assisted"]) == (
            helped.get("status"),
            helped.get("assisted", False),
        )


def test_a_published_score_row_is_reproduced_byte_for_byte(real_data, published_extractor):
    published = real_data / "wildlife-csi/examples/scores.jsonl"
    assert (
        replay_published(read_jsonl(published)[0], Path("run"), published_extractor).read_bytes()
        == published.read_bytes()
    )


def test_the_extractor_has_the_published_identity_and_request(real_data, published_extractor, providers):
    (published,) = read_jsonl(real_data / "wildlife-csi/examples/extractions.jsonl")
    assert published_extractor.identity == published["extractor_identity"]
    Traces(1).configure(providers)
    keys = {
        "model": "gpt-6-sol",
        "token_param": "max_completion_tokens",
        "max_output_tokens": 1000,
        "reasoning_effort": "medium",
    }
    write("configs/extractors/answer.yaml", yaml.safe_dump(providers.config(**keys)))
    providers.answer = lambda call: "ANIMAL: Burhinus dodsoni"
    evaluate(KEY)
    (ours,) = read_jsonl(run_folder(KEY) / "score/extractions.jsonl")
    request, expected = (row["extraction"]["provider"]["request"] for row in (ours, published))
    assert {**request, "endpoint": ""} == {**expected, "endpoint": ""}
    assert (ours.keys(), ours["extraction"].keys()) == (published.keys(), published["extraction"].keys())


# The truths run coyote, wolf, fox, woodrat.
REPLIES = [
    ("ANIMAL: canis latrans", "exact"),
    ("ANIMAL: Canis lupus arctos", "exact"),
    ("ANIMAL: Canis lupus", "family_only"),
    ("ANIMAL: Neotoma (woodrat)", "invalid"),
    ("ANIMAL: Canis", "genus_only"),
    ("I think it is a gray wolf.", "exact"),
    ("UNKNOWN", "abstain"),
    ("ANIMAL: Coyote", "wrong"),
    ("A fox or, more likely, a coyote", "exact"),
    ("ANIMAL: Canis sp.", "unresolved"),
    (error(400), "transport_error"),
    (chat("", "length"), "truncated"),
]


@pytest.fixture
def twelve(providers):
    traces = Traces(len(REPLIES)).configure(providers)
    providers.answer = lambda call: REPLIES[traces.number(call)][0]
    providers.extract = lambda reply: decision("coyote" if "coyote" in reply else "not in the reply")
    return traces


def levels():
    return [row["level"] for row in table(KEY, "scores")]


def test_levels_summary_and_confusion(twelve):
    evaluate(KEY)
    assert levels() == [level for _, level in REPLIES]
    folder = run_folder(KEY) / "score"
    result = read_json(folder / "summary.json")
    assert [result[f"{rank}_accuracy"] for rank in ("exact", "genus", "family")] == [4 / 12, 5 / 12, 6 / 12]
    assert (result["answered"], result["exact_accuracy_answered"], result["field_compliance"]) == (8, 0.5, 0.7)
    assert result["parse_methods"] == {"field": 7, "preface": 1, "abstain": 1, "ambiguous": 1}
    assert result["per_type"]["bone"] == {"exact": 2, "transport_error": 1}
    assert result["per_location_basis"]["species_occurrence_example"]["tasks"] == 1
    assert result["species_macro"]["exact_accuracy"] == pytest.approx((2 / 3 + 2 / 3) / 4)
    assert (result["extractor_attempted"], result["extractor_assisted"], result["provisional_due_to_extractor"]) == (
        3,
        1,
        True,
    )
    assert (result["estimated_cost_usd"], result["extractor_estimated_cost_usd"]) == pytest.approx((0.11, 0.03))
    assert result["resolutions_sha256"] == hashlib.sha256((folder / "resolutions.jsonl").read_bytes()).hexdigest()
    assert len(read_jsonl(folder / "review_queue.jsonl")) == 3
    matrix = read_json(folder / "confusion_matrix.json")
    assert matrix["overall"]["counts"]["species:11"] == {"species:11": 2, "taxon:2": 1}
    assert matrix["labels"]["species:12"]["observed_names"] == ["Canis lupus", "Canis lupus arctos"]
    assert matrix["predicted_labels"][3:6] == ["species:14", "status:abstain", "status:invalid"]


def test_improved_grading_is_labelled_and_leaves_the_published_scores_alone(twelve, providers):
    evaluate(KEY)
    published = (run_folder(KEY) / "score/summary.json").read_bytes()
    twelve.configure(providers, {"grading": "improved"})
    evaluate(KEY)
    assert (levels()[3], levels()[9]) == ("genus_only", "genus_only")
    assert (
        "not comparable" in summary(KEY)["notes"] == read_json(run_folder(KEY) / "score-improved/summary.json")["note"]
    )
    assert (run_folder(KEY) / "score/summary.json").read_bytes() == published
    assert (len(providers.calls), len(providers.extractions)) == (12, 3)


def test_a_reviewers_decisions_are_applied_and_marked(twelve):
    evaluate(KEY)
    folder, ids = run_folder(KEY), [task["task_id"] for task in twelve.tasks]
    decisions = {3: "genus only", 8: "ambiguous", 9: ""}
    write_csv(
        folder / "reviews.csv", [{"task_id": ids[n], "decision": d, "reviewer": "R"} for n, d in decisions.items()]
    )
    evaluate(KEY)
    assert (levels()[3], levels()[8], summary(KEY)["correct"]) == ("genus_only", "ambiguous", 3)
    assert read_jsonl(folder / "score/scores.jsonl")[8]["review"]["level_before"] == "exact"
    assert [row["task_id"] for row in read_jsonl(folder / "score/review_queue.jsonl")] == [ids[9]]
    write_csv(
        folder / "reviews.csv", [{"task_id": "nope", "decision": "exact"}, {"task_id": ids[3], "decision": "great"}]
    )
    with pytest.raises(WildlifeError, match=r"(?s)row 2: this run has no answer to nope.*row 3: `great`"):
        evaluate(KEY)


def test_a_failed_extractor_call_is_repeated_and_a_new_timeout_costs_nothing(twelve, providers):
    extract, providers.extract = providers.extract, lambda reply: error(500)
    evaluate(KEY)
    assert not read_json(run_folder(KEY) / "score/summary.json")["score_complete"]
    providers.extract = extract
    write("configs/extractors/answer.yaml", yaml.safe_dump(providers.config(model="extractor", timeout_s=9)))
    evaluate(KEY)
    evaluate(KEY)
    assert read_json(run_folder(KEY) / "score/summary.json")["score_complete"]
    assert len(providers.extractions) == 3 * 11 + 3


def test_own_photos_are_sent_without_metadata_or_names_and_graded_by_lineage(providers):
    rows = []
    for number, species in enumerate(["Canis latrans", "Vulpes vulpes", "Canis lupus"]):
        exif = Image.Exif()
        exif[0x8825] = {1: "N"}
        Image.new("RGB", (2000, 100 * (number + 1))).save(write(f"own/secret{number}.jpg", ""), exif=exif)
        rows.append({"path": f"secret{number}.jpg", "scientific_name": species})
    write_csv("own/manifest.csv", rows)
    model("m", **providers.config())
    suite("own", dataset={"kind": "golden", "path": "own"}, models=["m"])
    providers.answer = lambda call: "ANIMAL: Gray Wolf"
    evaluate("own/m")
    assert [row["level"] for row in table("own/m", "scores")] == ["genus_only", "family_only", "exact"]
    assert [row["precision"] for row in table("own/m", "species_metrics")] == [0, 1 / 3, 0]
    for call in providers.calls:
        sent = Image.open(io.BytesIO(call.media))
        assert sent.width == 1536 and not sent.getexif()
        assert "secret" not in json.dumps(call.body) and "Canis" not in json.dumps(call.body)


def test_a_misnamed_extractor_can_be_mended(twelve, providers):
    extract, providers.extract = providers.extract, lambda reply: error(404, "DeploymentNotFound")
    with pytest.raises(WildlifeError, match=r"the extractor stopped.*DeploymentNotFound"):
        evaluate(KEY)
    assert not table(KEY, "run_summaries")
    providers.extract = extract
    write("configs/extractors/answer.yaml", yaml.safe_dump(providers.config(model="the-right-name")))
    evaluate(KEY)
    assert summary(KEY)["extractor_errors"] == 0
    assert "the-right-name" in (run_folder(KEY) / "extractor.yaml").read_text()
