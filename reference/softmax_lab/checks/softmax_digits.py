"""Data of MNIST's shape: generated, or the real files if the lab has a folder `mnist` that holds them."""

import gzip
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

CLASSES, PIXELS = 10, 784
MNIST = Path(__file__).parent.parent / "mnist"


class Digits(NamedTuple):
    X: np.ndarray
    y: np.ndarray
    held_out_X: np.ndarray
    held_out_y: np.ndarray
    epochs: int


def digits(rng):
    return real_digits() if MNIST.is_dir() else generated_digits(rng)


def generated_digits(rng, training=1200, held_out=200):
    """Each class inks its own fifth of the pixels, with noise, so any working trainer gets nearly all right."""
    inked = rng.random((CLASSES, PIXELS)) < 0.2
    y = rng.integers(CLASSES, size=training + held_out)
    X = rng.integers(256, size=(len(y), PIXELS), dtype=np.uint8) * inked[y] / 255
    return Digits(X[:training], y[:training], X[training:], y[training:], epochs=2)


@cache
def real_digits():
    X, held_out_X = (_idx(f"{split}-images", 16).reshape(-1, PIXELS) / 255 for split in ("train", "t10k"))
    y, held_out_y = (_idx(f"{split}-labels", 8).astype(np.int64) for split in ("train", "t10k"))
    return Digits(X, y, held_out_X, held_out_y, epochs=1)


def _idx(name, header_bytes):
    files = sorted(file for file in MNIST.glob(f"{name}*") if file.is_file())
    if not files:
        raise FileNotFoundError(f"{MNIST} has no file whose name starts with {name}")
    with (gzip.open if files[0].suffix == ".gz" else open)(files[0], "rb") as content:
        return np.frombuffer(content.read(), np.uint8, offset=header_bytes)
