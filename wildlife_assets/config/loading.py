"""This module reads a YAML file into a config, with errors that name the key."""

from __future__ import annotations

import difflib
import re
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from wildlife_assets.core.errors import WildlifeError, listing
from wildlife_assets.core.files import Row, read_text

ID_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._+-]*$"
ID_RULE = "letters, digits and . _ + -, starting with a letter or a digit"


class Config(BaseModel):
    """A config is frozen, and refuses keys that it does not know."""

    # A command uses few of the kinds of config, so each is compiled on first use.
    model_config = ConfigDict(
        extra="forbid", frozen=True, coerce_numbers_to_str=True, protected_namespaces=(), defer_build=True
    )


C = TypeVar("C", bound=Config)


class _Loader(yaml.SafeLoader):
    """This loader leaves every value as it was typed, and refuses a repeated key, of which YAML would keep the last.

    The config decides what is a number. YAML itself would read the id 2.10 as 2.1, and the code NO as false.
    """

    yaml_implicit_resolvers: dict[Any, Any] = {  # noqa: RUF012
        start: [(tag, pattern) for tag, pattern in resolvers if tag.endswith((":null", ":merge"))]
        for start, resolvers in yaml.SafeLoader.yaml_implicit_resolvers.items()
    }

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(problem=f"the key {key.value} is given twice", problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


_Loader.add_implicit_resolver("tag:yaml.org,2002:float", re.compile(r"(?i)[-+]?\.(inf|nan)$"), list("-+."))


def read_yaml(path: Path) -> Row:
    try:
        value = yaml.load(read_text(path), _Loader)
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a key.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise WildlifeError(
            f"{path}{line}: not valid YAML ({error.problem}). "
            "Indent with spaces, and quote values that hold braces or a colon."
        ) from None
    except (ValueError, KeyError, AttributeError):
        raise WildlifeError(f"{path} has a value that does not fit its !!tag. Remove the tag.") from None
    except yaml.YAMLError:
        raise WildlifeError(f"{path} holds characters that YAML forbids. Save it as plain text.") from None
    if not isinstance(value, dict):
        raise WildlifeError(f"{path} must hold `key: value` lines; see docs/configuration.md.")
    return value


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {', '.join(sorted(known)) or 'none'}."


def validate(kind: type[C], values: Row, place: Path | str) -> C:
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        problems = [_problem(kind, detail) for detail in error.errors(include_input=False)]
        raise WildlifeError(listing(f"{place} is not a valid config:", problems)) from None


def _problem(kind: type[Config], detail: Any) -> str:
    key = ".".join(map(str, detail["loc"]))
    if detail["type"] == "extra_forbidden":
        for parent in detail["loc"][:-1]:
            annotation: Any = kind.model_fields[parent].annotation
            kind = getattr(annotation, "__args__", [annotation])[0]
        return f"unknown key `{key}`. {suggestion(str(detail['loc'][-1]), list(kind.model_fields))}"
    if detail["type"] == "missing":
        return f"the key `{key}` is missing. Add it."
    if detail["type"] == "string_pattern_mismatch" and detail["ctx"]["pattern"] == ID_PATTERN:
        return f"`{key}`: an id, by default its file's name, must be {ID_RULE}."
    message = detail["msg"].removeprefix("Value error, ")
    return f"`{key}`: {message}." if key else f"{message}."
