"""moto's S3 over real HTTP on loopback, with a log of the requests."""

import logging
import os
import threading
from contextlib import contextmanager

import boto3
import pytest

from assets_tests.support.csi_suite import BUCKET, jpeg


@contextmanager
def bucket(traces=None):
    app = pytest.importorskip("moto.moto_server.werkzeug_app")
    from werkzeug.serving import make_server

    logging.getLogger("werkzeug").setLevel(logging.ERROR)
    requests, moto = [], app.create_backend_app("s3")

    def logged(environ, start_response):
        requests.append((environ["REQUEST_METHOD"], environ["PATH_INFO"], "HTTP_AUTHORIZATION" in environ))
        return moto(environ, start_response)

    server = make_server("127.0.0.1", 0, logged, threaded=True)
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{server.server_port}"
    client = boto3.session.Session("owner", "secret", region_name="us-east-1").client("s3")
    client.create_bucket(Bucket=BUCKET)
    for number, task in enumerate(traces.tasks if traces else []):
        client.put_object(Bucket=BUCKET, Key=key_of(task), Body=jpeg(number), ACL="public-read")
    requests.clear()
    try:
        yield client, requests
    finally:
        server.shutdown()


def key_of(task):
    return task["image_s3_uri"].split("/", 3)[3]
