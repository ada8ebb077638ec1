from pathlib import Path

import pytest

from assets_tests.support import s3
from assets_tests.support.csi_suite import BUCKET, Traces, jpeg
from wildlife_assets.core.errors import WildlifeError
from wildlife_assets.csi import suite as wildlife_csi
from wildlife_assets.media.store import MediaStore


def test_photos_come_by_unsigned_gets_and_only_a_corrupt_one_comes_again(s3_server):
    traces = Traces(5, on_s3=True)
    tasks, digest = wildlife_csi.read(traces.path), traces.tasks[2]["image_sha256"]
    with s3.bucket(s3_server, traces) as requests:
        MediaStore(Path("cache")).prepare(tasks)
        assert sorted(requests) == sorted(("GET", f"/{BUCKET}/{s3.key_of(task)}", False) for task in traces.tasks)
        cached = Path("cache", digest[:2], digest)
        cached.write_bytes(b"rot")
        MediaStore(Path("cache")).prepare(tasks)
        assert len(requests) == 6 and cached.read_bytes() == jpeg(2)


def test_a_remote_mismatch_stops_the_run_and_is_not_cached(s3_server):
    traces = Traces(3, on_s3=True)
    with s3.bucket(s3_server, traces):
        s3_server.put_object(Bucket=BUCKET, Key=s3.key_of(traces.tasks[1]), Body=b"other")
        with pytest.raises(WildlifeError, match="does not hold the suite's photo"):
            MediaStore(Path("cache")).prepare(wildlife_csi.read(traces.path))
    assert not list(Path("cache").rglob(traces.tasks[1]["image_sha256"]))
