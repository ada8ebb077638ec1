import ast
import io
import time
from concurrent.futures import ThreadPoolExecutor

from wildlife_assets.runs.arrays import open_arrays, packed


def test_no_two_threads_parse_a_header_at_once(monkeypatch):
    parse, parsing, at_once = ast.parse, [], []

    def slow(*args, **kwargs):
        parsing.append(None)
        time.sleep(0.005)
        at_once.append(len(parsing))
        parsing.pop()
        return parse(*args, **kwargs)

    def read(number):
        with open_arrays(io.BytesIO(packed({"number": number}))) as stored:
            return int(stored["number"])

    with monkeypatch.context() as patch, ThreadPoolExecutor(4) as pool:
        patch.setattr(ast, "parse", slow)
        assert list(pool.map(read, range(12))) == list(range(12))
    assert set(at_once) == {1}
