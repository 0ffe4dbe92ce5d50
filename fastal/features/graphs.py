"""ONNX Runtime sessions: from an ONNX file, or built from a BERT or DINOv2 model's weights.

Many models are published as safetensors alone, and an export would need PyTorch. The graphs
here take batches with no padding, so they have no attention mask.
"""

import os
import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

import numpy as np
from google.protobuf.message import DecodeError, Message
from onnx import TensorProto, helper, load_model, numpy_helper
from safetensors.numpy import load_file

from .model_files import SAFETENSORS, ModelFiles

OPSETS = {"": 20, "com.microsoft": 1}
IR_VERSION = 9
TOKENS = "last_hidden_state"
"""The usual name of the output that has a vector for each token or patch."""
NOT_FEATURES = re.compile("logit|prob|score|label|pred|loss|attention|present|pooler", re.I)
"""Outputs of a task's head or of the inner layers. A pooler is often left untrained."""
OLD_NAMES = {"LayerNorm.gamma": "LayerNorm.weight", "LayerNorm.beta": "LayerNorm.bias"}


class _Graph:
    """Collects nodes. A string names a node's output, and an array is a constant."""

    def __init__(self, files: ModelFiles, usual_epsilon: float) -> None:
        self.files, self.config = files, files.settings("config.json")
        self.epsilon = float(self.config.get("layer_norm_eps", usual_epsilon))
        prefix = f"{self.config['model_type']}."  # as a model with a head names its body
        self.weights = {}
        for name, array in load_file(files.folder / files.weights).items():
            for old, new in OLD_NAMES.items():
                name = name.replace(old, new)
            self.weights[name.removeprefix(prefix)] = array
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def weight(self, name: str) -> np.ndarray:
        if name not in self.weights:
            raise self.files.refusal(f"has no weight named {name}; export it to ONNX")
        return self.weights[name].astype(np.float32, copy=False)

    def node(self, operator: str, *inputs: str | np.ndarray, **attributes: Any) -> str:
        names = []
        for value in inputs:
            names.append(value if isinstance(value, str) else f"constant{len(self.constants)}")
            if not isinstance(value, str):
                self.constants.append(numpy_helper.from_array(value, names[-1]))
        output = f"value{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, names, [output], **attributes))
        return output

    def dense(self, x: str, name: str) -> str:
        product = self.node("MatMul", x, self.weight(f"{name}.weight").T)
        return self.node("Add", product, self.weight(f"{name}.bias"))

    def norm(self, x: str, name: str) -> str:
        scale, bias = self.weight(f"{name}.weight"), self.weight(f"{name}.bias")
        return self.node("LayerNormalization", x, scale, bias, epsilon=self.epsilon)

    def attention(self, x: str, name: str, part: str) -> str:
        parts = [self.dense(x, f"{name}.{part}.{role}") for role in ("query", "key", "value")]
        heads = self.config["num_attention_heads"]
        mixed = self.node("MultiHeadAttention", *parts, num_heads=heads, domain="com.microsoft")
        return self.dense(mixed, f"{name}.output.dense")

    def feed_forward(self, x: str, first: str, second: str) -> str:
        return self.dense(self.node("Gelu", self.dense(x, first)), second)

    def layers(self) -> list[str]:
        return [f"encoder.layer.{i}" for i in range(self.config["num_hidden_layers"])]

    def serialised(self, input_name: str, input_type: int, n_axes: int) -> bytes:
        first = helper.make_tensor_value_info(input_name, input_type, [None] * n_axes)
        self.nodes[-1].output[0] = TOKENS
        last = helper.make_tensor_value_info(TOKENS, TensorProto.FLOAT, None)
        graph = helper.make_graph(self.nodes, "model", [first], [last], self.constants)
        opsets = [helper.make_opsetid(*pair) for pair in OPSETS.items()]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        return model.SerializeToString()


def _bert(files: ModelFiles) -> bytes:
    """Build Devlin et al.'s encoder, from token ids to a vector for each token."""
    g = _Graph(files, 1e-12)
    places = g.weight("embeddings.position_embeddings.weight")
    places = places + g.weight("embeddings.token_type_embeddings.weight")[0]
    n_tokens = g.node("Shape", "input_ids", start=1)
    x = g.node("Gather", g.weight("embeddings.word_embeddings.weight"), "input_ids")
    x = g.node("Add", x, g.node("Slice", places, _integers(0), n_tokens))
    x = g.norm(x, "embeddings.LayerNorm")
    for layer in g.layers():
        change = g.attention(x, f"{layer}.attention", "self")
        x = g.norm(g.node("Add", x, change), f"{layer}.attention.output.LayerNorm")
        change = g.feed_forward(x, f"{layer}.intermediate.dense", f"{layer}.output.dense")
        x = g.norm(g.node("Add", x, change), f"{layer}.output.LayerNorm")
    return g.serialised("input_ids", TensorProto.INT64, 2)


def _dinov2(files: ModelFiles, size: tuple[int, int]) -> bytes:
    """Build Oquab et al.'s vision transformer, from pixels to a vector for each token."""
    g = _Graph(files, 1e-6)
    patch, width = g.config["patch_size"], g.config["hidden_size"]
    n_across, n_down = size[0] // patch, size[1] // patch
    places = g.weight("embeddings.position_embeddings")[0]
    trained_side = round((len(places) - 1) ** 0.5)
    grid = places[1:].T.reshape(1, width, trained_side, trained_side)
    grid = g.node("Resize", grid, "", "", _integers(1, width, n_down, n_across), mode="cubic")
    name = "embeddings.patch_embeddings.projection"
    kernel, bias = g.weight(f"{name}.weight"), g.weight(f"{name}.bias")
    x = g.node("Add", g.node("Conv", "pixel_values", kernel, bias, strides=[patch] * 2), grid)
    x = g.node("Transpose", g.node("Reshape", x, _integers(0, width, -1)), perm=[0, 2, 1])
    # The class token goes in front of the patches: make room for it, and add it there.
    first = np.zeros((1 + n_down * n_across, width), np.float32)
    first[0] = g.weight("embeddings.cls_token").ravel() + places[0]
    x = g.node("Add", g.node("Pad", x, _integers(0, 1, 0, 0, 0, 0)), first)
    for layer in g.layers():
        change = g.attention(g.norm(x, f"{layer}.norm1"), f"{layer}.attention", "attention")
        x = g.node("Add", x, g.node("Mul", change, g.weight(f"{layer}.layer_scale1.lambda1")))
        change = g.feed_forward(g.norm(x, f"{layer}.norm2"), f"{layer}.mlp.fc1", f"{layer}.mlp.fc2")
        x = g.node("Add", x, g.node("Mul", change, g.weight(f"{layer}.layer_scale2.lambda1")))
    g.norm(x, "layernorm")
    return g.serialised("pixel_values", TensorProto.FLOAT, 4)


def _integers(*values: int) -> np.ndarray:
    return np.array(values, np.int64)


BUILDERS: dict[str, Callable[..., bytes]] = {"bert": _bert, "dinov2": _dinov2}


def can_build(config: dict[str, Any]) -> bool:
    """Tell whether a model's configuration is one that the graphs here compute."""
    usual = {"hidden_act": "gelu", "position_embedding_type": "absolute", "use_swiglu_ffn": False}
    is_usual = all(config.get(key, value) == value for key, value in usual.items())
    is_special = config.get("is_decoder") or config.get("quantization_config")
    return config.get("model_type") in BUILDERS and is_usual and not is_special


def data_files(files: ModelFiles) -> tuple[str, ...]:
    """List the files that an ONNX graph names for its weights, from the model's folder."""
    try:
        model = load_model(files.folder / files.weights, load_external_data=False)
    except DecodeError:
        raise files.refusal(f"has a damaged {files.weights}") from None
    entries = (entry for tensor in _tensors(model) for entry in tensor.external_data)
    names = sorted({entry.value for entry in entries if entry.key == "location"})
    for name in names:
        if os.path.isabs(name) or ".." in re.split(r"[/\\]", name):
            raise files.refusal(f"keeps weights outside its own folder, in {name}")
    home = posixpath.dirname(files.weights)
    return tuple(posixpath.normpath(posixpath.join(home, name)) for name in names)


def _tensors(part: Any) -> Iterator[Any]:
    """Find every tensor: they may also lie in nodes, branches and functions."""
    if isinstance(part, TensorProto):
        yield part
        return
    for field, value in part.ListFields():
        if field.message_type:
            for inner in [value] if isinstance(value, Message) else value:
                yield from _tensors(inner)


def open_session(files: ModelFiles, inputs: Iterable[str], **shape: Any) -> Any:
    """Load a model that runs on its caller's thread, so that threads can take a batch each.

    It may ask for any of ``inputs``. A model of images also needs their ``size``.
    """
    # ONNX Runtime reports its use to Microsoft, unless this is set before it starts.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    options.log_severity_level = 4  # its errors are raised as well
    model: str | bytes = str(files.folder / files.weights)
    if files.weights == SAFETENSORS:
        model = BUILDERS[files.settings("config.json")["model_type"]](files, **shape)
    session = onnxruntime.InferenceSession(model, options, providers=["CPUExecutionProvider"])
    if others := {port.name for port in session.get_inputs()}.difference(inputs):
        raise files.refusal(f"is made for other inputs: it needs {', '.join(sorted(others))}")
    return session


def feature_output(files: ModelFiles, outputs: dict[str, Any], preferred: Sequence[str]) -> str:
    """Choose the output that holds features, given each one's value for some input."""
    if named := [name for name in preferred if name in outputs]:
        return named[0]
    # A name such as "output_0" says nothing, but a head has a value for each class or word.
    config = files.settings("config.json")
    head_widths = {config.get(key) for key in ("num_labels", "num_classes", "vocab_size")}
    head_widths.add(len(config.get("id2label") or ()))
    has_head = any("Classification" in name for name in config.get("architectures") or ())
    for name, value in outputs.items():
        if value.ndim < 2 or NOT_FEATURES.search(name) or (has_head and value.ndim == 2):
            continue
        if value.shape[1 if value.ndim == 4 else -1] not in head_widths:
            return name
    raise files.refusal(
        f"gives a task's scores ({', '.join(outputs)}), and no features; export it to ONNX for "
        "feature extraction"
    )
