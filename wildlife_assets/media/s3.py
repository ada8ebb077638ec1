"""Objects on S3. Only a golden set that has no manifest is ever listed."""

from __future__ import annotations

import hashlib
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Callable

from wildlife_assets.core.errors import WildlifeError

_ATTEMPTS = 3


class Absent(WildlifeError):
    """There is no such key."""


class Denied(WildlifeError):
    """Also what S3 answers for an absent key, where the caller may not list the bucket."""


def is_uri(place: object) -> bool:
    return str(place).startswith("s3://")


def client(*, signed: bool | None, region: str | None = None) -> Any:
    """With `signed=None`, requests are signed if there are credentials. boto3 honours AWS_ENDPOINT_URL."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    with _explained("use", "S3"):
        session = boto3.session.Session()
        signed = session.get_credentials() is not None if signed is None else signed
        retries = {"mode": "standard", "max_attempts": 5}
        config = Config(signature_version=None if signed else UNSIGNED, retries=retries)
        return session.client("s3", region_name=region, config=config)


def _location(uri: str) -> dict[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


@contextmanager
def _explained(verb: str, uri: str) -> Iterator[None]:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        yield
    except (BotoCoreError, ClientError) as error:
        code = error.response.get("Error", {}).get("Code", "") if isinstance(error, ClientError) else ""
        kind = {"NoSuchKey": Absent, "404": Absent, "AccessDenied": Denied, "403": Denied}.get(code, WildlifeError)
        raise kind(
            f"Could not {verb} {uri} ({error}). Check the address, your AWS credentials, the network and "
            "AWS_ENDPOINT_URL."
        ) from None


def download(s3: Any, uri: str, scratch: Path, target: Callable[[str], Path]) -> str:
    """Returns the object's SHA-256. `target` turns that into the file's place, which only a whole download reaches."""
    from botocore.exceptions import IncompleteReadError, ReadTimeoutError, ResponseStreamingError

    scratch.mkdir(parents=True, exist_ok=True)
    partial = scratch / f".{uuid.uuid4().hex}.tmp"
    try:
        for attempt in range(1, _ATTEMPTS + 1):
            digest = hashlib.sha256()
            with _explained("download", uri), partial.open("wb") as file:
                body = s3.get_object(**_location(uri))["Body"]
                try:
                    for block in body.iter_chunks(1 << 20):
                        digest.update(block)
                        file.write(block)
                    break
                except (IncompleteReadError, ReadTimeoutError, ResponseStreamingError):
                    if attempt == _ATTEMPTS:  # boto3 retries a request, but not a body that breaks off
                        raise
        path = target(digest.hexdigest())
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    return digest.hexdigest()


def version(s3: Any, uri: str) -> str:
    """Text that changes whenever the object does."""
    with _explained("read", uri):
        head = s3.head_object(**_location(uri))
    return f"{s3.meta.endpoint_url} {uri} {head['ETag']} {head['ContentLength']}"


def names_under(s3: Any, uri: str) -> list[str]:
    place = _location(uri.rstrip("/") + "/")
    with _explained("list", uri):
        pages = s3.get_paginator("list_objects_v2").paginate(Bucket=place["Bucket"], Prefix=place["Key"])
        keys = [entry["Key"] for page in pages for entry in page.get("Contents", [])]
    return [key.removeprefix(place["Key"]) for key in keys if not key.endswith("/")]


def get_if_present(s3: Any, uri: str) -> bytes | None:
    try:
        with _explained("read", uri):
            return bytes(s3.get_object(**_location(uri))["Body"].read())
    except Absent:
        return None


def put(s3: Any, uri: str, data: bytes) -> None:
    with _explained("upload", uri):
        s3.put_object(**_location(uri), Body=data)
