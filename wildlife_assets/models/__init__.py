"""Adapters: classifiers, hosted chat models and recorded runs."""

from __future__ import annotations

from wildlife_assets.core.model_config import ClassifierConfig, HostedConfig, ModelConfig
from wildlife_assets.core.records import TaskSet
from wildlife_assets.core.workspace import Workspace
from wildlife_assets.media.store import MediaStore
from wildlife_assets.models.base import Model
from wildlife_assets.models.recorded import RecordedRun


def open_model(
    config: ModelConfig, tasks: TaskSet, media: MediaStore, workspace: Workspace, training: TaskSet | None = None
) -> Model | RecordedRun:
    """Loads no weights into a runtime and calls no provider. Each adapter's libraries are imported only for it."""
    if isinstance(config, ClassifierConfig):
        from wildlife_assets.models.classifier import Classifier

        return Classifier(config, tasks, media, workspace, training)
    if isinstance(config, HostedConfig):
        from wildlife_assets.models.chat import ChatModel

        return ChatModel(config, tasks, media)
    return RecordedRun(config, workspace)
