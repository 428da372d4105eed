"""Simulated breast ultrasound, for trying the product and for tests. No patient is behind it.

Layers of skin, fat, gland and muscle set how strongly tissue echoes. Random scatterers blurred by
the beam give speckle. A benign mass is a smooth oval with a bright band behind it; a malignant one
is tall, irregular and casts a shadow.
"""

import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np

from ml.imaging.scan import Box

LABELS = ("normal", "benign", "malignant")
ROWS, COLUMNS = 384, 512
DYNAMIC_RANGE_DB = 52


@dataclass(frozen=True)
class Phantom:
    pixels: np.ndarray  # (rows, columns), uint8
    mask: np.ndarray  # True inside the mass
    box: Box | None  # None when normal


def phantom(label: str, seed: int) -> Phantom:
    rng = np.random.default_rng([LABELS.index(label), seed])
    echo = _tissue(rng)
    mask = np.zeros((ROWS, COLUMNS), bool)
    if label != "normal":
        mask = _outline(rng, irregular=label == "malignant")
        echo = _with_mass(rng, echo, mask, malignant=label == "malignant")
    levels = (echo + _speckle(rng)) / DYNAMIC_RANGE_DB + 1
    pixels = (255 * np.clip(levels, 0, 1) ** 1.7).astype(np.uint8)
    box = Box(*cv2.boundingRect(mask.astype(np.uint8))) if mask.any() else None
    return Phantom(pixels, mask, box)


def write_phantoms(folder: Path, patients: int, seed: int = 0) -> Path:
    """Write one image and mask for each patient, the classes in turn, and return the manifest."""
    folder.mkdir(parents=True, exist_ok=True)
    manifest = folder / "manifest.csv"
    with manifest.open("w", newline="") as stream:
        rows = csv.writer(stream)
        rows.writerow(["path", "label", "patient", "mask"])
        for index in range(patients):
            label, name = LABELS[index % len(LABELS)], f"phantom-{seed}-{index:04d}"
            made = phantom(label, seed * 100_000 + index)
            cv2.imwrite(str(folder / f"{name}.png"), made.pixels)
            cv2.imwrite(str(folder / f"{name}-mask.png"), made.mask.astype(np.uint8) * 255)
            rows.writerow([f"{name}.png", label, name, f"{name}-mask.png"])
    return manifest


def _noise(rng: np.random.Generator, rows: int, columns: int) -> np.ndarray:
    """A smooth random field with about this many bumps down and across."""
    coarse = rng.standard_normal((rows, columns), np.float32)
    return cv2.resize(coarse, (COLUMNS, ROWS), interpolation=cv2.INTER_CUBIC)


def _tissue(rng: np.random.Generator) -> np.ndarray:
    """Echo strength in decibels below white."""
    down, across = np.indices((ROWS, COLUMNS), np.float32)
    warped = down + (9 * _noise(rng, 4, 5) + 3 * _noise(rng, 7, 14)) * np.minimum(down / 70, 1)
    depth = warped / ROWS
    fat, gland = rng.uniform(0.17, 0.28), rng.uniform(0.6, 0.72)
    layers = np.interp(
        depth,
        [0, 0.04, 0.055, fat, fat + 0.04, gland, gland + 0.02, gland + 0.04, 0.88, 0.9, 0.93, 1],
        [-8, -11, -24, -24, -15, -18, -11, -27, -29, -19, -33, -37],
    ).astype(np.float32)
    strands = 2.0 * _noise(rng, 70, 14) + 1.6 * _noise(rng, 30, 18) + 1.3 * _noise(rng, 10, 9)
    ligaments = 9 * np.exp(-((_noise(rng, 12, 5) / 0.12) ** 2)) * _noise(rng, 8, 8).clip(0, 1)
    return layers + cv2.remap(
        strands + ligaments, across, warped, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT
    )


def _outline(rng: np.random.Generator, irregular: bool) -> np.ndarray:
    angle = np.linspace(0, 2 * np.pi, 180, endpoint=False)
    radius = np.ones_like(angle)
    for lobes in range(3, 14) if irregular else (2, 3):
        radius += rng.uniform(0.02, 0.09 if irregular else 0.04) * np.cos(
            lobes * angle + rng.uniform(0, 2 * np.pi)
        )
    half_width = rng.uniform(48, 66) if irregular else rng.uniform(58, 88)
    half_height = half_width * (rng.uniform(1.0, 1.2) if irregular else rng.uniform(0.48, 0.6))
    centre = rng.uniform([0.33 * COLUMNS, 0.36 * ROWS], [0.67 * COLUMNS, 0.45 * ROWS])
    points = (
        centre + np.c_[half_width * np.cos(angle), half_height * np.sin(angle)] * radius[:, None]
    )
    return cv2.fillPoly(np.zeros((ROWS, COLUMNS), np.uint8), [points.astype(np.int32)], [1]) > 0


def _with_mass(
    rng: np.random.Generator, echo: np.ndarray, mask: np.ndarray, malignant: bool
) -> np.ndarray:
    body = mask.astype(np.float32)
    inside = cv2.GaussianBlur(body, (0, 0), 4 if malignant else 1.5)
    crossed = np.cumsum(body, axis=0)
    behind = cv2.GaussianBlur(crossed / crossed.max(), (0, 0), 5)
    interior = -35 + 2 * _noise(rng, 30, 30) if malignant else rng.uniform(-46, -40)
    return (echo + (-15 if malignant else 11) * behind) * (1 - inside) + interior * inside


def _speckle(rng: np.random.Generator) -> np.ndarray:
    """Decibels about the mean. The beam is wider than its pulse is long."""
    scatterers = rng.standard_normal((ROWS, COLUMNS, 2), np.float32)
    power = np.square(cv2.GaussianBlur(scatterers, (0, 0), sigmaX=2.2, sigmaY=0.8)).sum(axis=2)
    compounded = cv2.blur(power, (3, 2))
    return 7 * np.log10(compounded / compounded.mean() + 1e-3)
