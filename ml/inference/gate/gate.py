"""The gate's decision, from tags, plain signs and learned references together."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cache, partial

import numpy as np

from ml.imaging.header import Header
from ml.imaging.scan import Modality, Scan
from ml.inference.gate import signs, tags
from ml.inference.gate.embedding import Embedder, grey_square
from ml.inference.gate.evidence import NEUTRAL, Evidence
from ml.inference.gate.notes import notes_on
from ml.inference.gate.reference import Reference, Settings, shipped_references
from ml.models.backbones import BackboneUnavailable

NAMES = {
    Modality.ULTRASOUND: "a breast ultrasound",
    Modality.MAMMOGRAPHY: "a mammogram",
    Modality.HISTOPATHOLOGY: "a breast histology field",
    Modality.MRI: "a breast MRI",
}
ANY_MODALITY = "a breast ultrasound, mammogram, MRI or histology field"
FAN = (
    "This is a fan-shaped ultrasound, as of the heart or abdomen."
    " Breast ultrasound is made with a linear probe."
)
LARGEST_CROP = 1500  # Pixels a side. Past it, a mammogram is whole, however it fills its frame.

# One image's embedding, by backbone and input size.
Embed = Callable[[str, int], np.ndarray]


@dataclass(frozen=True)
class Decision:
    # What the image is taken to be. With a refusal, only what the tags or the caller claimed.
    modality: Modality | None
    refusal: str = ""
    needs_roi: bool = False
    notes: tuple[str, ...] = ()


class Gate:
    def __init__(self, trained: Mapping[Modality, Reference]) -> None:
        """`trained` holds the references of the installed bundles."""
        self._trained = trained
        self._references = [*trained.values(), *shipped_references()]
        self._embedder = cache(Embedder)

    def decide(self, scan: Scan, stated: Modality | None = None) -> Decision:
        header = scan.header or Header("picture", *scan.pixels.shape[:2])
        claimed = stated or tags.tagged_modality(header)
        tissue = scan.scan_area.crop(scan.pixels)
        small = signs.miniature(tissue)
        refusal = tags.refusal_by_tags(header) or _refusal_by_signs(tissue, small, claimed)
        if refusal:
            decision = Decision(claimed, refusal)
        else:
            decision = self._recognise(header, tissue, small, claimed)
        return replace(decision, notes=notes_on(header, scan.frame, small, decision.modality))

    def _recognise(
        self, header: Header, tissue: np.ndarray, small: np.ndarray, claimed: Modality | None
    ) -> Decision:
        # Breast MRI varies more than the shipped reference knows, and no score is at stake.
        vouched = header.format == "nifti" or tags.says_breast(header)
        if claimed is Modality.MRI and header.is_mri and vouched and claimed not in self._trained:
            return Decision(claimed)

        embed = cache(partial(self._embed, tissue))
        evidence = Evidence(tissue, small, tags.says_breast(header))
        slack = {r: evidence.slack(r.settings) for r in self._references}
        match = self._best_match(slack, embed)
        if match is None or claimed not in (None, match.modality):
            return Decision(claimed, f"This does not look like {_name(claimed)}.")
        modality = match.modality
        large = modality is Modality.MAMMOGRAPHY and max(tissue.shape) > LARGEST_CROP
        if match.needs_roi or large:
            return Decision(modality, needs_roi=True)
        own = self._trained.get(modality)
        if own and not own.admits(embed(own.settings.backbone, own.settings.size), slack[own]):
            return Decision(
                modality, f"This may be {_name(modality)}, but is unlike those the model knows."
            )
        return Decision(modality)

    def _embed(self, tissue: np.ndarray, backbone: str, size: int) -> np.ndarray:
        return self._embedder(backbone)(grey_square(tissue, size)[None])[0]

    def _best_match(self, slack: dict[Reference, float], embed: Embed) -> Settings | None:
        """Only references on one backbone can be compared. The installed bundles' go first."""
        spaces: dict[tuple[str, int], list[Reference]] = {}
        for reference in filter(slack.get, slack):
            space = (reference.settings.backbone, reference.settings.size)
            spaces.setdefault(space, []).append(reference)
        for (backbone, size), references in spaces.items():
            if len(references) == 1 and slack[references[0]] < NEUTRAL:
                continue  # Against the signs, a reference with no rival does not decide.
            try:
                embedding = embed(backbone, size)
            except BackboneUnavailable:
                needed = {reference.settings.backbone for reference in self._trained.values()}
                if backbone in needed or not needed:
                    raise
                continue  # The bundles have refused it; this backbone could only have named it.
            admitting = [r for r in references if r.admits(embedding, slack[r])]
            if admitting:
                # A kind that the signs speak against is a rival only if it admits the image.
                rivals = [r for r in references if r in admitting or slack[r] >= NEUTRAL]
                nearest = min(rivals, key=lambda reference: reference.surprise(embedding)).settings
                if any(r.settings.modality is nearest.modality for r in admitting):
                    return nearest
        return None


def _refusal_by_signs(tissue: np.ndarray, small: np.ndarray, claimed: Modality | None) -> str:
    if min(tissue.shape[:2]) < signs.SMALLEST_SIDE:
        return f"This image is too small to analyse: under {signs.SMALLEST_SIDE} pixels a side."
    if signs.is_blank(small):
        return "This image is blank."
    if signs.is_page(small):
        return "This image shows text, a drawing or next to nothing, and no tissue."
    if claimed is Modality.ULTRASOUND and signs.is_fan(small):
        return FAN
    return ""


def _name(modality: Modality | None) -> str:
    return NAMES[modality] if modality else ANY_MODALITY
