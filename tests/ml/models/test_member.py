import os
import subprocess
import sys

import pytest
import torch

from ml.models.backbones import BackboneUnavailable
from ml.models.bundle import Bundle
from ml.models.device import FULL_PRECISION
from ml.models.member import Member
from tests.tiny import ROOT


def test_merging_adapters_keeps_the_answer(tiny_bundle):
    bundle = Bundle.load(tiny_bundle)
    member = Member.of(bundle, bundle.description.members[0]).eval()
    images = torch.rand(3, 64, 64, generator=torch.Generator().manual_seed(0))
    before = member(images)
    torch.testing.assert_close(
        member.for_inference(FULL_PRECISION)(images), before, atol=1e-4, rtol=1e-4
    )
    assert not member.trainable()


def test_other_backbone_weights_than_those_trained_on_are_refused(tiny_bundle):
    bundle = Bundle.load(tiny_bundle)
    spec = bundle.description.members[0].model_copy(update={"backbone_sha256": "0" * 64})
    with pytest.raises(BackboneUnavailable, match="differs"):
        Member.of(bundle, spec)


def test_no_backbone_and_no_network_gives_the_offline_fix_and_no_score(
    tiny_bundle, phantom_manifest, tmp_path
):
    empty = {"BREASTINSIGHT_BACKBONE_DIR": str(tmp_path), "HF_HUB_CACHE": str(tmp_path)}
    image = phantom_manifest.with_name("phantom-0-0001.png")
    done = subprocess.run(
        [sys.executable, ROOT / "manage.py", "predict", image, "--json"],
        env=os.environ | empty | {"HF_HUB_OFFLINE": "1"},
        capture_output=True,
        text=True,
    )
    assert done.returncode == 1
    assert "breastinsight backbones --out" in done.stdout + done.stderr
    assert "Traceback" not in done.stderr
    assert "p_malignant" not in done.stdout
