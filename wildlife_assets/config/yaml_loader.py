"""The loader of every YAML file, which bounds what a file's aliases and nesting can cost."""

from __future__ import annotations

import re
from typing import Any

import yaml

from wildlife_assets.core.limits import NESTING, YAML_VALUES

_LETTERS_A_VALUE = 100
"""A long text counts as several values, since each alias of it is a copy once it is printed or hashed."""


class PastLimit(yaml.MarkedYAMLError):
    """This YAML may be valid, but is refused. The `problem` names the cause and the way out."""


class Loader(yaml.SafeLoader):
    """This loader leaves every value as it was typed, and refuses a repeated key, of which YAML would keep the last.

    The config decides what is a number. YAML itself would read the id 2.10 as 2.1, and the code NO as false.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {  # noqa: RUF012
        start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def __init__(self, text: str) -> None:
        super().__init__(text)
        self._values = self._depth = 0
        self._extents: dict[yaml.Node, tuple[int, int]] = {}
        """How many values and how many levels each finished node has, with its aliases written out."""

    def compose_node(self, parent: yaml.Node | None, index: Any) -> yaml.Node:
        """Measures each node as it is read, and so before a merge key or a config copies anything."""
        event: Any = self.peek_event()  # type: ignore[no-untyped-call]
        before = self._values
        mark = event.start_mark
        self._check(1 if isinstance(event, yaml.CollectionStartEvent) else 0, mark)
        self._depth += 1
        node = super().compose_node(parent, index)
        self._depth -= 1
        assert node is not None
        if isinstance(event, yaml.AliasEvent):
            if node not in self._extents:
                problem = "an alias stands inside its own anchor, so it has no end. Write the value out."
                raise PastLimit(problem=problem, problem_mark=mark)
            self._values += self._extents[node][0]
        elif isinstance(node, yaml.ScalarNode):
            self._values += 1 + len(node.value) // _LETTERS_A_VALUE
            self._extents[node] = self._values - before, 0
        else:
            members = _members(node)
            self._values += 1
            self._extents[node] = self._values - before, 1 + max((self._extents[m][1] for m in members), default=0)
        self._check(self._extents[node][1], mark)
        return node

    def compose_mapping_node(self, anchor: Any) -> yaml.MappingNode:
        node, seen = super().compose_mapping_node(anchor), set()
        for key in (key for key, _ in node.value if isinstance(key, yaml.ScalarNode)):
            if key.value in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(key.value)
        return node

    def _check(self, levels_below: int, mark: Any) -> None:
        if self._depth + levels_below > NESTING:
            raise PastLimit(problem=f"it is nested more than {NESTING} levels deep. Flatten it.", problem_mark=mark)
        if self._values > YAML_VALUES:
            problem = (
                f"it holds more than {YAML_VALUES:,} values once its aliases are written out. "
                "Shorten its lists, and remove aliases of aliases."
            )
            raise PastLimit(problem=problem, problem_mark=mark)


def _members(node: yaml.Node) -> list[yaml.Node]:
    return [each for pair in node.value for each in pair] if isinstance(node, yaml.MappingNode) else list(node.value)


Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"(?i)[-+]?\.(inf|nan)$"), list("-+."))
