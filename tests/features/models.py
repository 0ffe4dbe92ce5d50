"""Tiny ONNX models, whose right vectors are easily known."""

import json

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

WEIGHTS = np.random.default_rng(0).standard_normal((3, 5)).astype(np.float32)
WORDS = {"a": 0, "b": 1, "c": 2}


def unit(rows):
    return rows / np.linalg.norm(rows, axis=-1, keepdims=True)


def write_json(folder, files):
    for name, values in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(json.dumps(values))


def _save(path, source, nodes, outputs, constants, data=None):
    """Save a graph. ``outputs`` maps each public name to the node that gives it."""
    nodes += [helper.make_node("Identity", [inner], [name]) for name, inner in outputs.items()]
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs]
    tensors = [numpy_helper.from_array(np.asarray(v), name) for name, v in constants.items()]
    graph = helper.make_graph(nodes, "tiny", [source], ports, tensors)
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 17)], ir_version=9)
    path.parent.mkdir(parents=True, exist_ok=True)
    onnx.save(model, path, save_as_external_data=bool(data), location=data, size_threshold=0)


def text_model(folder, outputs=None, weights=WEIGHTS, data=None, file="model.onnx"):
    """The words a, b and c have a row of ``weights`` each."""
    nodes = [
        helper.make_node("Gather", ["weights", "input_ids"], ["tokens"]),
        helper.make_node("ReduceMax", ["tokens"], ["max"], axes=[1], keepdims=0),
    ]
    source = helper.make_tensor_value_info("input_ids", TensorProto.INT64, [None, None])
    outputs = outputs or {"last_hidden_state": "tokens"}
    _save(folder / file, source, nodes, outputs, {"weights": weights}, data)
    tokenizer = {
        "version": "1.0",
        "added_tokens": [],
        "pre_tokenizer": {"type": "Whitespace"},
        "model": {"type": "WordLevel", "vocab": WORDS, "unk_token": "a"},
    }
    write_json(folder, {"tokenizer.json": tokenizer, "config.json": {"model_type": "tiny"}})
    return folder


def image_model(folder, model_type, preprocessor, outputs):
    """Each pixel is a token. The nodes are "pixels", "tokens", and their "max"."""
    nodes = [
        helper.make_node("Flatten", ["pixel_values"], ["pixels"]),
        helper.make_node("Reshape", ["pixel_values", "shape"], ["planes"]),
        helper.make_node("Transpose", ["planes"], ["tokens"], perm=[0, 2, 1]),
        helper.make_node("ReduceMax", ["tokens"], ["max"], axes=[1], keepdims=0),
    ]
    source = helper.make_tensor_value_info("pixel_values", TensorProto.FLOAT, [None] * 4)
    _save(folder / "model.onnx", source, nodes, outputs, {"shape": np.array([1, 3, -1], np.int64)})
    config = {"model_type": model_type}
    write_json(folder, {"config.json": config, "preprocessor_config.json": preprocessor})
    return folder
