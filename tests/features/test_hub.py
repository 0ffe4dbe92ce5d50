"""Downloads, from a hub and a proxy that these tests run on loopback."""

import hashlib
import json
import os
import shutil
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import numpy as np
import pytest

pytest.importorskip("onnxruntime")

from .models import WEIGHTS, text_model, unit, write_json

COMMIT = "1" * 40
PROGRAM = """
import fastal, json
try:
    print(json.dumps(fastal.embed_texts(["a b"], "some/model").tolist()))
except fastal.FastalError as error:
    print(json.dumps(str(error)))
"""


class Hub(BaseHTTPRequestHandler):
    def do_CONNECT(self):
        self.send_error(407)

    def do_GET(self):
        files, path = self.server.files, unquote(self.path.partition("?")[0])
        if "/resolve/" in path:
            body = files[path.partition(f"{COMMIT}/")[2]]
        elif "/tree/" in path:
            tree = [{"type": "file", "path": n, "size": len(files[n]), "oid": "0"} for n in files]
            body = json.dumps(tree).encode()
        else:
            siblings = [{"rfilename": name} for name in files]
            body = json.dumps({"id": "some/model", "sha": COMMIT, "siblings": siblings}).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.send_header("ETag", hashlib.sha256(body).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(body)

    do_HEAD = do_GET


@pytest.fixture
def hub(tmp_path):
    """The address of a hub with one model, which takes its first token's vector."""
    folder = text_model(tmp_path / "model", data="weights[1].bin", file="onnx/model.onnx")
    write_json(folder, {"1_Pooling/config.json": {"pooling_mode": "cls"}})
    with ThreadingHTTPServer(("127.0.0.1", 0), Hub) as server:
        paths = (path for path in folder.rglob("*") if path.is_file())
        server.files = {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}
        threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture
def embed(tmp_path, hub):
    """Give a vector or a refusal, from a process of its own: the hub's client starts only once."""

    def run(**settings):
        env = {k: v for k, v in os.environ.items() if "HF_" not in k and "PROXY" not in k.upper()}
        env |= {"HF_HOME": str(tmp_path / "home"), "HF_ENDPOINT": f"http://{hub}", **settings}
        command = [sys.executable, "-P", "-c", PROGRAM]
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return json.loads(done.stdout)

    return run


def test_the_files_that_a_graph_names_are_fetched(embed):
    assert np.allclose(embed(), unit(WEIGHTS[0]))


def test_part_of_a_model_is_refused_offline_and_completed_online(embed, tmp_path):
    repository = tmp_path / "home" / "hub" / "models--some--model"
    snapshot = text_model(repository / "snapshots" / COMMIT, file="onnx/model.onnx")
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(COMMIT)
    refusal = embed(HF_HUB_OFFLINE="1")
    assert "incomplete" in refusal and "1_Pooling/config.json" in refusal
    shutil.rmtree(snapshot / "onnx")
    assert np.allclose(embed(), unit(WEIGHTS[0]))


def test_a_model_whose_absent_files_are_known_works_offline(embed, tmp_path):
    embed()
    repository = tmp_path / "home" / "hub" / "models--some--model"
    shutil.rmtree(repository / "trees", ignore_errors=True)
    absent = "modules", "sentence_bert_config", "config_sentence_transformers", "tokenizer_config"
    write_json(repository / ".no_exist" / COMMIT, {f"{name}.json": "" for name in absent})
    assert np.allclose(embed(HF_HUB_OFFLINE="1"), unit(WEIGHTS[0]))


def test_a_proxy_that_refuses_is_named(embed, hub):
    refusal = embed(HF_ENDPOINT=f"https://{hub}", HTTPS_PROXY=f"http://{hub}")
    assert "some/model" in refusal and "407" in refusal
