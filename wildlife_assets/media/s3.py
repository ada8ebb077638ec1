"""Objects on S3, by known key. Nothing here lists a bucket."""

from __future__ import annotations

from typing import Any

from wildlife_assets.core.errors import WildlifeError


def client(*, signed: bool, region: str | None = None) -> Any:
    """For commands that run without Dagster. boto3 honours AWS_ENDPOINT_URL."""
    import boto3
    from botocore import UNSIGNED
    from botocore.config import Config

    config = Config(signature_version=None if signed else UNSIGNED, retries={"mode": "standard", "max_attempts": 5})
    return boto3.session.Session().client("s3", region_name=region, config=config)


def _location(uri: str) -> dict[str, str]:
    bucket, _, key = uri.removeprefix("s3://").partition("/")
    return {"Bucket": bucket, "Key": key}


def get(s3: Any, uri: str) -> bytes:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        return bytes(s3.get_object(**_location(uri))["Body"].read())
    except (BotoCoreError, ClientError) as error:
        raise WildlifeError(
            f"Could not download {uri} ({error}). Check the network and AWS_ENDPOINT_URL, or use a local folder "
            "of images (`images` in the suite's dataset, or --images)."
        ) from None


def get_if_present(s3: Any, uri: str) -> bytes | None:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        return bytes(s3.get_object(**_location(uri))["Body"].read())
    except s3.exceptions.NoSuchKey:
        return None
    except (BotoCoreError, ClientError) as error:
        raise WildlifeError(f"Could not read {uri} ({error}). Check the bucket and your AWS credentials.") from None


def put(s3: Any, uri: str, data: bytes) -> None:
    from botocore.exceptions import BotoCoreError, ClientError

    try:
        s3.put_object(**_location(uri), Body=data)
    except (BotoCoreError, ClientError) as error:
        raise WildlifeError(f"Could not upload {uri} ({error}). Check the bucket and your AWS credentials.") from None
