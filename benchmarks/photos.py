"""`csi run` and `csi score --offline` against a loopback server that answers in 200 ms.

    python benchmarks/photos.py [TASKS [PEER_PYTHON]]

PEER_PYTHON is an interpreter that has inspect-ai and openai. The limit is the waiting alone: tasks / workers x 200 ms.
"""

import asyncio
import json
import os
import re
import shutil
import sys
import tempfile
import threading
from pathlib import Path

import yaml
from measure import BIN, HERE, Cost, medians, ratio, timed

from assets_tests.support import csi_suite
from assets_tests.support.providers import Providers, chat

WORKERS, DELAY_S, PHOTO_BYTES = 64, 0.2, 250_000


async def answer(reader, writer):
    """Parses next to nothing, so that the cores are left to the client."""
    body = json.dumps({"id": "1", "created": 1, "object": "chat.completion", **chat("ANIMAL: Canis latrans").body})
    reply = f"HTTP/1.1 200 OK\r\nContent-Type: application/json\r\nContent-Length: {len(body)}\r\n\r\n{body}".encode()
    try:
        while head := await reader.readuntil(b"\r\n\r\n"):
            await reader.readexactly(int(re.search(rb"(?i)content-length: *(\d+)", head)[1]))
            await asyncio.sleep(DELAY_S)
            writer.write(reply)
    except (asyncio.IncompleteReadError, ConnectionError):
        writer.close()


def serve():
    loop = asyncio.new_event_loop()
    server = loop.run_until_complete(asyncio.start_server(answer, "127.0.0.1", 0, limit=1 << 20, backlog=256))
    threading.Thread(target=loop.run_forever, daemon=True).start()
    return f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}/v1"


def main(tasks="2000", peer=None):
    small, noise = csi_suite.jpeg, os.urandom(PHOTO_BYTES)
    csi_suite.jpeg = lambda number: (small(number) + noise)[:PHOTO_BYTES]
    url = serve()
    with tempfile.TemporaryDirectory() as home, Providers() as taxonomy:
        os.chdir(home)
        os.environ.update(INATURALIST_BASE_URL=f"{taxonomy.url}/inat", INATURALIST_INTERVAL_S="0")
        os.environ.update(OPENAI_API_KEY="unused", OPENAI_BASE_URL=url)
        suite = csi_suite.Traces(int(tasks)).path.absolute()
        Path("m.yaml").write_text(yaml.safe_dump({"model": "m", "base_url": url}))
        os.sync()

        def one_round(folder):
            out, waiting = folder / "predictions.jsonl", int(tasks) / WORKERS * DELAY_S
            score = [BIN / "csi", "score", suite, out, "--extractor-config", "m.yaml"]
            costs = {"limit": Cost(waiting, 0, 0)}
            costs["csi run"] = timed(
                BIN / "csi", "run", suite, out, "--model", "m", "--registry", ".", "--max-workers", WORKERS
            )
            timed(*score)
            costs["csi score --offline"] = timed(*score, "--offline")
            if peer:
                inspect = [Path(peer).with_name("inspect")]
                shutil.copy(HERE / "peers/inspect_task.py", folder)
                quiet = ["--display", "none", "--no-log-images", "--no-log-realtime", "--no-log-model-api"]
                model = ["--model", "openai-api/openai/m", "--max-connections", WORKERS, "--max-samples", WORKERS]
                task = ["eval", "inspect_task.py", "-T", f"suite={suite.parent}"]
                costs["Inspect AI"] = timed(*inspect, *task, *model, *quiet, cwd=folder)
                again = [
                    "score",
                    *folder.glob("logs/*.eval"),
                    "--action",
                    "overwrite",
                    "--overwrite",
                    "--display",
                    "none",
                ]
                costs["Inspect AI, scoring again"] = timed(*inspect, *again, cwd=folder)
            return costs

        costs = medians(one_round)
    ratio(costs, "csi run", "limit")
    ratio(costs, "Inspect AI", "csi run")
    ratio(costs, "Inspect AI, scoring again", "csi score --offline")


if __name__ == "__main__":
    main(*sys.argv[1:])
