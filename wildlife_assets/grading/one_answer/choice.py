"""Grades `task: choice`, in which a model picks the species from four options."""

from __future__ import annotations

from wildlife_assets.config.suite import SuiteConfig
from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.tasks import LETTERS, Task, TaskSet
from wildlife_assets.grading.one_answer.base import OneAnswer, SavedSpecies
from wildlife_assets.grading.replies.json_parser import parse_letter
from wildlife_assets.grading.replies.reading import Reading
from wildlife_assets.suites import prompts, sampling
from wildlife_assets.suites.dataset import Dataset
from wildlife_assets.suites.tasks import Sample


class Choice(OneAnswer):
    """The right option takes each place equally often. A species that is also heard in a clip is never an option."""

    reads_saved = SavedSpecies

    @classmethod
    def tasks_of(cls, dataset: Dataset, config: SuiteConfig) -> TaskSet:
        sample, wanted = Sample(dataset, config), len(LETTERS)
        if len(sample.classes) < wanted:
            raise WildlifeError(
                f"The task `choice` needs at least four species for its four options, but the sample of "
                f"{dataset.source} has {len(sample.classes)}. Add species or raise `limit`."
            )
        tasks, problems = [], []
        for turn, item in enumerate(sampling.shuffled(sample.items, f"{sample.seed}:position")):
            pool = [name for name in sample.classes if name != item.label and name not in item.also_heard]
            if len(pool) < wanted - 1:
                problems.append(f"{item.place}: {item.id}")
                continue
            options = sampling.draw(pool, wanted - 1, f"{sample.seed}:{item.id}")
            options.insert(turn % wanted, item.label)
            prompt = prompts.choice([dataset.labels[name] for name in options], dataset.modality)
            tasks.append(sample.task(item, prompts.JSON_ONLY, prompt, options))
        if problems:
            heading = "Too few species for four options, once these clips' secondary labels are set aside. Add species:"
            raise WildlifeError(listing(heading, problems))
        return sample.freeze(tasks, 1 / wanted)

    def parse(self, task: Task, reply: str) -> Reading:
        return parse_letter(reply, [self.tasks.labels[name] for name in task.options])

    def _balanced_by(self, task: Task) -> str:
        return LETTERS[task.options.index(task.truth)]
