"""Reads a YAML file into a config, with errors that name the key."""

from __future__ import annotations

import difflib
from pathlib import Path
from typing import Any, TypeVar

import yaml
from pydantic import BaseModel, ConfigDict, ValidationError

from wildlife_assets.config.yaml_loader import Loader, PastLimit
from wildlife_assets.core.errors import WildlifeError, listing, some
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


def read_yaml(path: Path) -> Row:
    try:
        value = yaml.load(read_text(path), Loader)
    except yaml.MarkedYAMLError as error:
        # Not str(error): that quotes the line, which may hold a key.
        line = f", line {error.problem_mark.line + 1}" if error.problem_mark else ""
        if isinstance(error, PastLimit):
            raise WildlifeError(f"{path}{line}: {error.problem}") from None
        raise WildlifeError(
            f"{path}{line}: not valid YAML ({error.problem}). "
            "Indent with spaces, and quote values that hold braces or a colon."
        ) from None
    except (ValueError, LookupError, AttributeError):
        raise WildlifeError(f"{path} has a value that does not fit its !!tag. Remove the tag.") from None
    except yaml.YAMLError:
        raise WildlifeError(f"{path} holds characters that YAML forbids. Save it as plain text.") from None
    if not isinstance(value, dict):
        raise WildlifeError(f"{path} must hold `key: value` lines; see docs/configuration.md.")
    return value


def suggestion(word: str, known: list[str]) -> str:
    close = difflib.get_close_matches(word, known, n=1)
    return f"Did you mean {close[0]}?" if close else f"Known: {some(sorted(known)) or 'none'}."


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
