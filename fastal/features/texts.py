"""Texts to vectors, as sentence-transformers computes them, and class names to hints."""

import json
import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import takewhile
from typing import Any

import numpy as np

from ..errors import FastalError
from ..tables.cells import texts_of
from .columns import Job
from .embedding import Embedded
from .model_files import TEXT_SETTINGS, ModelFiles

BATCH_TOKENS = 512
"""Enough rows for fast matrix products, and few enough for a layer to stay in the cache."""
MOST_TOKENS = 512
"""The limit for a model that names no length of its own for sentences."""
CHARACTERS_PER_TOKEN = 32
"""Several times what any language needs, so that a huge text is cut before it is tokenised."""

POOLINGS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "cls": lambda tokens: tokens[:, 0],
    "lasttoken": lambda tokens: tokens[:, -1],
    "max": lambda tokens: tokens.max(axis=1),
    "mean": lambda tokens: tokens.mean(axis=1),
}

INPUTS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "input_ids": lambda ids: ids,
    "attention_mask": np.ones_like,
    "token_type_ids": np.zeros_like,
    "position_ids": lambda ids: np.indices(ids.shape)[1],
}
POOLED_OUTPUTS = ("sentence_embedding", "text_embeds")
OVERRIDES = (
    *("model_args", "model_kwargs", "config_args", "config_kwargs"),
    *("tokenizer_args", "tokenizer_name_or_path", "processor_kwargs", "processing_kwargs"),
)
"""With these, a sentence model changes how transformers loads or calls it."""
BERT_OPTIONS = {
    "do_lower_case": "lowercase",
    "strip_accents": "strip_accents",
    "tokenize_chinese_chars": "handle_chinese_chars",
}
"""Options in tokenizer_config.json, and those in tokenizer.json that they overrule."""


class TextNetwork:
    """A tokenizer, a transformer and its pooling."""

    def __init__(self, files: ModelFiles, version: int) -> None:
        from tokenizers import Tokenizer

        from .graphs import TOKENS, feature_output, open_session

        if not (spec := files.settings("tokenizer.json")):
            raise FastalError(f"the model {files.name!r} has no tokenizer.json, so reads no text")
        own = files.settings("sentence_bert_config.json")
        options = files.settings("tokenizer_config.json")
        prompts = files.settings("config_sentence_transformers.json")
        pooling = files.settings("1_Pooling/config.json")
        if version > 1:
            own = own or next(map(files.settings, files.sentence_files()), {})
            _check_computable(files, own)
            if (normalizer := spec.get("normalizer") or {}).get("type") == "BertNormalizer":
                normalizer |= {
                    to: options[key] for key, to in BERT_OPTIONS.items() if key in options
                }
        tokenizer: Any = Tokenizer.from_str(
            json.dumps(spec | {"padding": None, "truncation": None})
        )
        # Only tokenizers 1 has this step, and transformers holds many users to an older one.
        self.tokenizer = tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer
        self.max_tokens = own.get("max_seq_length") or min(
            options.get("model_max_length", MOST_TOKENS),
            files.settings("config.json").get("max_position_embeddings", MOST_TOKENS),
            MOST_TOKENS,
        )
        self.is_lower_case = bool(own.get("do_lower_case"))
        self.prompt = (prompts.get("prompts") or {}).get(prompts.get("default_prompt_name"), "")
        special, probe = list(self.tokenizer.encode("").ids), self._ids("a")
        self.ending = list(takewhile(special.__contains__, probe[::-1]))[::-1]
        self.opening = list(takewhile(special.__contains__, probe))
        self.pool, self.session = _pooling(files), open_session(files, INPUTS)
        names = [port.name for port in self.session.get_outputs()]
        self.output, self.n_unpooled, self.width, self.keeps_end = names[0], 0, None, False
        batch = np.array([self._ids(f"{self.prompt}a")], np.int64)
        if version > 1:
            outputs = dict(zip(names, self._outputs(names, batch), strict=True))
            unpooled = TOKENS, "token_embeddings"
            order = (*unpooled, *POOLED_OUTPUTS) if pooling else (*POOLED_OUTPUTS, *unpooled)
            self.output = feature_output(files, outputs, order)
            self.width = prompts.get("truncate_dim")
            self.keeps_end = options.get("truncation_side") == "left"
            if self.prompt and not pooling.get("include_prompt", True):
                if outputs[self.output].ndim != 3:
                    raise files.refusal("sets include_prompt, but its graph pools every token")
                self.n_unpooled = len(self._ids(self.prompt)) - bool(self.ending)
        self.n_features = self.run(batch).shape[1]

    def _ids(self, text: str) -> list[int]:
        return list(self.tokenizer.encode(text.lower() if self.is_lower_case else text).ids)

    def batches(self, items: Sequence[str]) -> list[tuple[list[int], Any, bool]]:
        """Batch texts of equal length, so that none is padded and each depends on itself alone."""
        groups: dict[tuple[int, bool], dict[int, np.ndarray]] = defaultdict(dict)
        for place, text in enumerate(items):
            most = self.max_tokens * CHARACTERS_PER_TOKEN
            part = self.prompt + (text[-most:] if self.keeps_end else text[:most])
            ids = self._ids(part)
            is_cut = len(ids) > self.max_tokens or len(text) > len(part)
            if len(ids) > self.max_tokens and self.keeps_end:
                ids[: len(self.opening) - self.max_tokens] = self.opening
            elif len(ids) > self.max_tokens:
                ids[self.max_tokens - len(self.ending) :] = self.ending
            ids = ids or [0]  # a model with no special tokens has none for an empty text
            groups[len(ids), is_cut][place] = np.array(ids, np.int64)
        batches = []
        for (length, is_cut), group in sorted(groups.items(), reverse=True):
            places, step = list(group), max(BATCH_TOKENS // length, 1)
            for start in range(0, len(places), step):
                some = places[start : start + step]
                batches.append((some, np.array([group[place] for place in some]), is_cut))
        return batches

    def run(self, batch: np.ndarray) -> np.ndarray:
        """Embed a matrix of token ids."""
        (output,) = self._outputs([self.output], batch)
        if output.ndim == 3:  # an empty text may have no token but its prompt's
            output = self.pool(output[:, min(self.n_unpooled, output.shape[1] - 1) :])
        return output[:, : self.width]

    def _outputs(self, names: list[str], batch: np.ndarray) -> list[np.ndarray]:
        inputs = {port.name: INPUTS[port.name](batch) for port in self.session.get_inputs()}
        return self.session.run(names, inputs)


def _check_computable(files: ModelFiles, own: dict[str, Any]) -> None:
    """Refuse a model whose settings ask for more than `TextNetwork` does."""
    modalities = own.get("modality_config") or {}
    source = modalities.get("text", {}).get("method_output_name", "last_hidden_state")
    unusual = {key: own.get(key) for key in OVERRIDES} | {
        "transformer_task": own.get("transformer_task") not in (None, "feature-extraction"),
        "modality_config": "message" in modalities or source != "last_hidden_state",
    }
    if keys := [key for key, is_set in unusual.items() if is_set]:
        raise files.refusal(f"has a setting, {keys[0]}, that fastal does not follow")
    if str(files.settings("config.json").get("model_type")).startswith("siglip"):
        raise files.refusal("needs its texts padded to one length, which fastal does not do")
    for module in files.settings("modules.json"):
        step = module["type"].rpartition(".")[2]
        usual = {"Transformer": "", "Pooling": "1_Pooling"}.get(step)
        if usual is not None and module.get("path", usual) != usual:
            raise files.refusal(f"keeps its {step} in {module['path']}, where fastal does not look")
        if step == "Pooling" and not files.settings("1_Pooling/config.json"):
            raise files.refusal("lacks 1_Pooling/config.json, which its modules.json names")


def _pooling(files: ModelFiles) -> Callable[[np.ndarray], np.ndarray]:
    """Read how a model pools its tokens. One that does not say takes their mean."""
    config = files.settings("1_Pooling/config.json")
    flags = [key for key, is_on in config.items() if key.startswith("pooling_mode_") and is_on]
    modes = config.get("pooling_mode") or [re.sub("pooling_mode_|_tokens?$", "", f) for f in flags]
    mode = modes if isinstance(modes, str) else "+".join(modes) or "mean"
    steps = {module["type"].rpartition(".")[2] for module in files.settings("modules.json")}
    unknown = steps - {"Transformer", "Pooling", "Normalize"} | {mode} - POOLINGS.keys()
    if unknown:
        raise files.refusal(f"has a step, {min(unknown)}, that fastal does not compute")
    return POOLINGS[mode]


@dataclass(frozen=True)
class Text(Embedded):
    """A column of texts. A missing one is the empty text, which has a vector like any other."""

    kind = "text"
    default_model = (
        "sentence-transformers/all-MiniLM-L6-v2@1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
    )
    settings = TEXT_SETTINGS
    load = staticmethod(TextNetwork)

    def read(self, values: np.ndarray, job: Job) -> list[str]:
        # Half of a surrogate pair, as in a tweet that was cut, is not text to the tokenizer.
        texts = [text.encode(errors="replace").decode().strip() for text in texts_of(values)]
        job.counts["with no text"] += texts.count("")
        return texts

    def content(self, item: str) -> bytes:
        return item.encode()


@lru_cache(maxsize=1)  # a model that serves one row at a time asks for the same ones each time
def class_vectors(column: Text, class_texts: tuple[str, ...]) -> np.ndarray:
    """Embed classes' texts, with a name such as ``lost_card`` or ``LostCard`` spelled as words."""
    words = [t if " " in t else re.sub(r"_+|(?<=[a-z])(?=[A-Z])", " ", t) for t in class_texts]
    return column.transform(np.array(words, object), Job())
