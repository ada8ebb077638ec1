"""Wildlife CSI as an Inspect AI task: inspect eval inspect_task.py -T suite=FOLDER"""

import json
from pathlib import Path

from inspect_ai import Task, task
from inspect_ai.dataset import Sample
from inspect_ai.model import ChatMessageSystem, ChatMessageUser, ContentImage, ContentText
from inspect_ai.scorer import includes


@task
def traces(suite):
    def sample(row):
        photo = ContentImage(image=f"{suite}/images/{row['image_sha256']}.jpg")
        question = ChatMessageUser(content=[ContentText(text=row["user_prompt"]), photo])
        return Sample([ChatMessageSystem(content=row["system_prompt"]), question], target=row["correct_taxon"])

    rows = map(json.loads, Path(suite, "tasks.jsonl").read_text().splitlines())
    return Task(dataset=[sample(row) for row in rows], scorer=includes())
