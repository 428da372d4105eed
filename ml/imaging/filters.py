"""The optional steps of a preprocessing recipe."""

from typing import Literal

import cv2
import numpy as np

Denoising = Literal["bilateral", "median", "gaussian"]
Contrast = Literal["clahe", "equalise"]
Normalisation = Literal["percentile", "min-max", "z-score"]

Z_SCORE_SPAN = 6  # Standard deviations from black to white.
BIAS_FIELD_SIDE = 64  # The field is smooth, so a small copy is enough to fit it.


def denoise(image: np.ndarray, method: Denoising) -> np.ndarray:
    if method == "bilateral":
        return cv2.bilateralFilter(image, d=9, sigmaColor=75, sigmaSpace=75)
    return cv2.medianBlur(image, 5) if method == "median" else cv2.GaussianBlur(image, (5, 5), 1)


def raise_contrast(image: np.ndarray, method: Contrast, clip: float) -> np.ndarray:
    """In colour, only lightness changes, so that a stain keeps its hue."""
    if image.ndim == 3:
        lab = cv2.cvtColor(image, cv2.COLOR_RGB2LAB)
        lab[..., 0] = raise_contrast(lab[..., 0].copy(), method, clip)
        return cv2.cvtColor(lab, cv2.COLOR_LAB2RGB)
    if method == "equalise":
        return cv2.equalizeHist(image)
    return cv2.createCLAHE(clipLimit=clip, tileGridSize=(8, 8)).apply(image)


def correct_bias(image: np.ndarray) -> np.ndarray:
    """N4: divide out the smooth shading that an MRI coil leaves."""
    import SimpleITK as sitk  # Slow to import, and only MRI recipes need it.

    small = cv2.resize(image, (BIAS_FIELD_SIDE,) * 2, interpolation=cv2.INTER_AREA)
    tissue = foreground(small)
    if not tissue.any():
        return image
    corrector = sitk.N4BiasFieldCorrectionImageFilter()
    corrector.SetMaximumNumberOfIterations([30] * 3)
    sample = sitk.GetImageFromArray(small.astype(np.float32))
    corrector.Execute(sample, sitk.GetImageFromArray(tissue.astype(np.uint8)))
    field = np.exp(sitk.GetArrayFromImage(corrector.GetLogBiasFieldAsImage(sample)))
    corrected = image / cv2.resize(field, image.shape[::-1])
    return np.rint(corrected * (np.iinfo(image.dtype).max / corrected.max())).astype(image.dtype)


def foreground(image: np.ndarray) -> np.ndarray:
    return image > cv2.threshold(image, 0, 1, cv2.THRESH_OTSU)[0]


def normalise(image: np.ndarray, method: Normalisation) -> np.ndarray:
    values = image.astype(np.float32)
    if method == "z-score":
        half = Z_SCORE_SPAN / 2 * max(values.std(), 1e-6)
        low, high = values.mean() - half, values.mean() + half
    else:
        # With percentiles, a few pixels of white text do not set the contrast.
        low, high = np.percentile(values, (0.5, 99.5) if method == "percentile" else (0, 100))
    return np.clip((values - low) / max(high - low, 1e-6), 0, 1).astype(np.float32)
