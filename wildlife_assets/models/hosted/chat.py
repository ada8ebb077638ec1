"""Asks a hosted chat model a task. It sends the prompt and the media, never a file's name or label."""

from __future__ import annotations

import threading
from collections.abc import Sequence
from contextlib import AbstractContextManager

from wildlife_assets.config.hosted import HostedConfig
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.core.files import Row
from wildlife_assets.core.hashing import sha256
from wildlife_assets.core.tasks import Task, TaskSet
from wildlife_assets.media.faults import Faults
from wildlife_assets.media.kinds import CHAT_RATE
from wildlife_assets.media.store import MediaStore, blamed
from wildlife_assets.models.base import Answer, Meter, revision
from wildlife_assets.models.hosted.calls import Hosted
from wildlife_assets.models.hosted.wire import Prompt

METHOD_REVISION = 1
"""Raise it when a change to decoding or encoding alters what a model is sent. Users then pay for new runs."""
_PRICES = ("price_per_1k_requests", "price_input_1k_tokens", "price_output_1k_tokens")
_STORED = {
    "adapter",
    "max_output_tokens",
    "reasoning_effort",
    "reasoning_style",
    "temperature",
    "timeout_s",
    "token_param",
}


def settings_of(hosted: Hosted) -> Row:
    """Returns the model's settings in the form of Wildlife CSI's adapter_config."""
    config = hosted.config
    settings = config.model_dump(include={*_STORED, *_PRICES})
    settings.update(
        model_id=config.id,
        provider_model=config.model,
        endpoint=hosted.wire.endpoint,
        price_cached_1k_tokens=config.cached_price,
    )
    if config.adapter == "bedrock-converse":
        settings["region"] = config.region
    if config.cost_source == "provider":
        settings["cost_source"] = "provider"
    return settings


class ChatModel:
    paid = True

    def __init__(self, config: HostedConfig, tasks: TaskSet, media: MediaStore) -> None:
        if tasks.modality not in config.inputs or (tasks.modality, config.adapter) == ("audio", "bedrock-converse"):
            raise WildlifeError(f"{config.id} takes no {tasks.modality}, which this suite needs. Choose another model.")
        self.id, self._config, self._tasks, self._media = config.id, config, tasks, media
        self._hosted = Hosted(config)
        self.priced = config.priced
        self.retry_settings: Row = config.model_dump(include={"retries", "backoff_s"})
        self.settings = {**settings_of(self._hosted), **revision(METHOD_REVISION)}
        if tasks.modality == "audio":
            self.settings.update(config.model_dump(include={"normalize_audio", "max_audio_s"}))

    def workers(self, requested: int) -> int:
        return requested

    def in_order(self, tasks: Sequence[Task]) -> Sequence[Task]:
        return tasks

    def session(self) -> AbstractContextManager[object]:
        return self._hosted.session()

    def ask(self, task: Task, stop: threading.Event) -> Answer:
        return self.ask_metered(task, stop, None)

    def ask_metered(self, task: Task, stop: threading.Event, meter: Meter | None) -> Answer:
        if (kind := self._tasks.modality) == "audio":
            data = self._wav(task)
            prompt, mime = Prompt(task.system_prompt, task.prompt, audio=data), "audio/wav"
        else:
            data = self._jpeg(task)
            prompt, mime = Prompt(task.system_prompt, task.prompt, image=data), "image/jpeg"
        # A frozen photo is sent as it is, and has just been verified.
        digest = task.media[0].sha256 if self._tasks.frozen_media else sha256(data)
        sent = {"prompt": task.prompt, f"{kind}_sha256": digest, f"{kind}_bytes": len(data)}
        answer = self._hosted.call(prompt, {**sent, f"{kind}_mime": mime}, stop, meter)
        answer.fields["input"] = {**sent, "system_prompt": task.system_prompt}
        if task.repeat > 1:
            answer.fields["input"]["repeat"] = task.repeat
        return answer

    def _wav(self, task: Task) -> bytes:
        from wildlife_assets.media import audio

        clips = []
        for media in task.media:
            faults: Faults = set()
            with self._media.opened(media) as path, blamed(media):
                clips.append(audio.chat_clip(path, self._config.normalize_audio, self._config.max_audio_s, faults))
            self._media.facts.keep_if_too_high(media.sha256, faults, CHAT_RATE)
        return audio.chat_wav(clips)

    def _jpeg(self, task: Task) -> bytes:
        data = self._media.read(task.media[0])
        if self._tasks.frozen_media:
            return data
        from wildlife_assets.media import photo

        return photo.normalize(data)
