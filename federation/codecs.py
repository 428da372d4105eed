"""Tensors on the wire: the model goes down in FP16, an update comes up as 16-bit integers."""

import hashlib
import json

import numpy as np
import safetensors.numpy

from federation.config import MAX_SITES
from federation.storage import Adapters
from ml.models.bundle import Bundle

WORD = np.dtype("<u2")
# No parameter moves further than this in a round. Training moves them by hundredths.
MAX_CHANGE = 1.0
MAX_LOSS = 16.0
# Weights sum to one, so a sum fits in a signed word, with room for every site to round upwards.
_SCALE = (2**15 - 1 - MAX_SITES) / MAX_CHANGE
# Zeros at the end of every update. They come out as zeros only if all the masks cancelled.
_CHECK_WORDS = 4


class BadTensors(Exception):
    pass


def shape_of(bundle: Bundle) -> str:
    """A digest that is equal for two bundles exactly when their adapters can be averaged."""
    recipe = bundle.description.model_dump(
        mode="json", include={"task", "members", "preprocessing"}, exclude_defaults=True
    )
    tensors = {name: array.shape for name, array in bundle.adapters.items()}
    return hashlib.sha256(json.dumps([recipe, tensors], sort_keys=True).encode()).hexdigest()


def encode_model(adapters: Adapters) -> bytes:
    return safetensors.numpy.save({name: a.astype(np.float16) for name, a in adapters.items()})


def decode_model(payload: bytes, like: Adapters) -> Adapters:
    try:
        tensors = dict(safetensors.deserialize(payload))
    except safetensors.SafetensorError as error:
        raise BadTensors("not a tensor file") from error
    found = {name: (t["dtype"], tuple(t["shape"])) for name, t in tensors.items()}
    if found != {name: ("F16", array.shape) for name, array in like.items()}:
        raise BadTensors("unexpected names, shapes or types")
    adapters = {
        name: np.frombuffer(tensors[name]["data"], "<f2").astype(np.float32).reshape(array.shape)
        for name, array in like.items()
    }
    if not np.isfinite(_flatten(adapters)).all():
        raise BadTensors("not finite")
    return adapters


def update_words(adapters: Adapters) -> int:
    return sum(array.size for array in adapters.values()) + 1 + _CHECK_WORDS


def pack_update(start: Adapters, trained: Adapters, loss: float, weight: float) -> np.ndarray:
    """A site's change and loss, times its share of the cases, as words that add modulo 2**16."""
    values = np.append(_flatten(trained) - _flatten(start), loss / MAX_LOSS)
    if not np.isfinite(values).all():
        raise BadTensors("not finite")
    steps = np.rint(values.clip(-MAX_CHANGE, MAX_CHANGE) * weight * _SCALE)
    return np.append(steps, np.zeros(_CHECK_WORDS)).astype("<i2").view(WORD)


def apply_updates(start: Adapters, total: np.ndarray, weight: float) -> tuple[Adapters, float]:
    """The averaged model and loss, from a sum of packed updates whose weights add to `weight`."""
    if total[-_CHECK_WORDS:].any():
        raise BadTensors("the masks did not cancel")
    mean = total[:-_CHECK_WORDS].view("<i2") / (weight * _SCALE)
    names = sorted(start)
    *changes, loss = np.split(mean, np.cumsum([start[name].size for name in names]))
    averaged = {
        name: (start[name] + change.reshape(start[name].shape)).astype(np.float32)
        for name, change in zip(names, changes, strict=True)
    }
    return averaged, float(loss[0] * MAX_LOSS)


def _flatten(adapters: Adapters) -> np.ndarray:
    return np.concatenate([adapters[name].ravel() for name in sorted(adapters)], dtype=np.float64)
