"""Reads and writes objects on S3. Only a golden set that has no manifest is ever listed."""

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
    """Access was denied. S3 also says so of an absent key, where the caller may not list the bucket."""


def is_uri(place: object) -> bool:
    return str(place).startswith("s3://")


def client(*, signed: bool | None, region: str | None = None) -> Any:
    """Makes an S3 client.

    With `signed=None`, requests are signed if there are credentials. boto3 honours AWS_ENDPOINT_URL.
    """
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
    """Downloads an object and returns its SHA-256. `target` turns that into the place for the whole file."""
    from botocore.exceptions import IncompleteReadError, ReadTimeoutError, ResponseStreamingError
    from tenacity import retry, retry_if_exception_type, stop_after_attempt

    scratch.mkdir(parents=True, exist_ok=True)
    partial = scratch / f".{uuid.uuid4().hex}.tmp"
    # boto3 retries a request, but not a body that breaks off.
    broke_off = retry_if_exception_type((IncompleteReadError, ReadTimeoutError, ResponseStreamingError))

    @retry(retry=broke_off, stop=stop_after_attempt(_ATTEMPTS), reraise=True)
    def fetch() -> str:
        digest = hashlib.sha256()
        with partial.open("wb") as file:
            for block in s3.get_object(**_location(uri))["Body"].iter_chunks(1 << 20):
                digest.update(block)
                file.write(block)
        return digest.hexdigest()

    try:
        with _explained("download", uri):
            path = target(digest := fetch())
        path.parent.mkdir(parents=True, exist_ok=True)
        os.replace(partial, path)
    finally:
        partial.unlink(missing_ok=True)
    return digest


def version(s3: Any, uri: str) -> str:
    """Returns text that changes whenever the object does."""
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
