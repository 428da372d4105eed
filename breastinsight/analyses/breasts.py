"""What a patient's recent results say of each breast. It never changes a study's priority."""

from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from breastinsight.analyses.models import Analysis
from breastinsight.studies.models import Side, Study
from ml.imaging.scan import Modality
from ml.inference.fusion import WEIGHTS, fuse
from ml.inference.prediction import Verdict

# Anything this much older than a breast's newest result is a prior, not part of the work-up.
WORK_UP = timedelta(days=180)


def fuse_breasts(studies: Iterable[Study]) -> list[dict[str, Any]]:
    """Each modality contributes its highest score on that side."""
    results = (
        Analysis.objects.filter(
            current_of__study__in=studies, status=Analysis.Status.ANALYSED, modality__in=WEIGHTS
        )
        .select_related("finding__study")
        .defer("heatmap", "prediction")
        .order_by("p_malignant")
    )
    sides = {side: [r for r in results if r.finding.laterality == side] for side in Side.values}
    return [_breast(side, found) for side, found in sides.items() if found]


def _breast(side: str, results: list[Analysis]) -> dict[str, Any]:
    newest = max(result.finding.study.date for result in results)
    recent = [result for result in results if newest - result.finding.study.date <= WORK_UP]
    highest = {Modality(result.modality): result for result in recent}
    fusion = fuse({modality: result.p_malignant or 0 for modality, result in highest.items()})
    return {
        "laterality": side,
        "p_malignant": fusion.p_malignant,
        "validated": False,
        "any_suspicious": any(result.verdict == Verdict.SUSPICIOUS for result in recent),
        "inputs": [
            {
                "modality": modality,
                "weight": fusion.weights[modality],
                "p_malignant": result.p_malignant,
                "verdict": result.verdict,
                "forced": result.forced,
                "study": result.finding.study_id,
                "finding": result.finding_id,
                "date": result.finding.study.date,
            }
            for modality, result in sorted(highest.items())
        ],
    }
