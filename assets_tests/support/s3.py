"""A real S3 server, SeaweedFS, on loopback. The product reaches it through a proxy that logs each request."""

import json
import os
import shutil
import threading
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from tempfile import TemporaryDirectory

import boto3
import pytest
from botocore.exceptions import BotoCoreError, ClientError

from assets_tests.support.csi_suite import BUCKET, jpeg
from assets_tests.support.files import write
from assets_tests.support.services import eventually, free_ports, listens, service

OWNER = {"AWS_ACCESS_KEY_ID": "owner", "AWS_SECRET_ACCESS_KEY": "secret"}
# As in the benchmark's bucket, anyone may get a photo, and nothing else.
_IDENTITIES = [
    {"name": "owner", "credentials": [{"accessKey": "owner", "secretKey": "secret"}], "actions": ["Admin"]},
    {"name": "anonymous", "actions": [f"Read:{BUCKET}/media/*"]},
]
_PORTS = [f"{part}.port{kind}" for part in ("s3", "master", "volume", "filer") for kind in ("", ".grpc")]


@contextmanager
def server():
    """Yields the owner's client of a server that has the bucket."""
    if not shutil.which("weed"):
        pytest.skip("SeaweedFS's `weed` is not on PATH")
    ports = dict(zip(_PORTS, free_ports(len(_PORTS))))
    with TemporaryDirectory() as folder:
        options = {
            **ports,
            "dir": folder,
            "ip": "127.0.0.1",
            "ip.bind": "127.0.0.1",
            "master.telemetry": "false",
            "master.peers": "none",
            "master.volumeSizeLimitMB": 64,
            "volume.max": 30,
            "volume.minFreeSpace": "100MiB",
            "filer.localSocket": f"{folder}/filer.sock",
            "s3.localSocket": f"{folder}/s3.sock",
            "s3.port.iceberg": 0,
            "s3.config": write(f"{folder}/s3.json", json.dumps({"identities": _IDENTITIES})),
        }
        flags = [f"-{name}={value}" for name, value in options.items()]
        # One volume is enough, and a new server waits before it makes more.
        command = ["env", "WEED_MASTER_VOLUME_GROWTH_COPY_1=1", "weed", "-logtostderr", "server", "-s3", *flags]
        with service(f"{folder}/weed", *command) as process:
            session = boto3.session.Session(*OWNER.values(), region_name="us-east-1")
            client = session.client("s3", endpoint_url=f"http://127.0.0.1:{ports['s3.port']}")
            eventually(lambda: process.poll() is not None or (listens(ports["s3.port"]) and _takes_objects(client)))
            assert process.poll() is None, Path(folder, "weed.log").read_text()[-3000:]
            yield client


def _takes_objects(client):
    with suppress(BotoCoreError, ClientError):
        if not client.list_buckets()["Buckets"]:
            client.create_bucket(Bucket=BUCKET)
        client.put_object(Bucket=BUCKET, Key="ready", Body=b"ready")
        return client.delete_object(Bucket=BUCKET, Key="ready")
    return False


class _Proxy(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"  # or boto3 waits a second for leave to send each body

    def forward(self):
        self.server.requests.append((self.command, self.path.partition("?")[0], "Authorization" in self.headers))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        with closing(HTTPConnection(self.server.target)) as connection:
            connection.request(self.command, self.path, body or None, dict(self.headers))
            reply = connection.getresponse()
            self.send_response_only(reply.status)
            for name, value in reply.getheaders():
                if name.lower() != "transfer-encoding":
                    self.send_header(name, value)
            self.send_header("Connection", "close")
            self.end_headers()
            self.wfile.write(reply.read())

    do_GET = do_HEAD = do_PUT = forward


@contextmanager
def bucket(client, traces=None):
    """Fills the bucket with a suite's photos, and empties it afterwards. It yields the product's requests."""
    for number, task in enumerate(traces.tasks if traces else []):
        client.put_object(Bucket=BUCKET, Key=key_of(task), Body=jpeg(number))
    with ThreadingHTTPServer(("127.0.0.1", 0), _Proxy) as proxy:
        proxy.socket.listen(64)
        proxy.requests, proxy.target = [], client.meta.endpoint_url.removeprefix("http://")
        threading.Thread(target=proxy.serve_forever, args=(0.01,), daemon=True).start()
        os.environ["AWS_ENDPOINT_URL"] = f"http://127.0.0.1:{proxy.server_port}"
        try:
            yield proxy.requests
        finally:
            proxy.shutdown()
            while found := client.list_objects_v2(Bucket=BUCKET).get("Contents"):
                client.delete_objects(Bucket=BUCKET, Delete={"Objects": [{"Key": each["Key"]} for each in found]})


def key_of(task):
    return task["image_s3_uri"].split("/", 3)[3]
