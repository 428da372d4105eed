"""From upload to result through a real server, with the shipped model, and the worker's memory.

Run: python -m tests.benchmarks.bench_upload
"""

import statistics
import tempfile
import time
from pathlib import Path

import cv2
import numpy as np
import pydicom
from pydicom import uid

from ml.imaging.phantoms import LABELS, phantom
from tests.ml.imaging import forms
from tests.server import running_server

IMAGES = 12
PAPER_SECONDS = 2
MEMORY_TARGET = 2 * 2**30


def timed(action, *arguments, **options):
    start = time.perf_counter()
    result = action(*arguments, **options)
    return time.perf_counter() - start, result


def open_study(client, study):
    """What the viewer fetches before it can draw."""
    image = client.get(f"/studies/{study}/").json()["series"][0]["images"][0]
    client.get(f"/images/{image['id']}/frames/0/").raise_for_status()


def report(name, seconds, note=""):
    print(f"{name:44}{statistics.median(seconds):6.2f} s   worst {max(seconds):5.2f} s   {note}")


def ultrasounds(client, folder):
    stored, answered, opened, signed = [], [], [], []
    for number in range(IMAGES):
        path = folder / f"{number}.png"
        cv2.imwrite(str(path), phantom(LABELS[number % len(LABELS)], number).pixels)
        upload, study = timed(client.upload, path, force=True, modality="ultrasound")
        wait, shown = timed(client.analysed, study, pause=0.1)
        assert shown["p_malignant"] is not None, shown["why"]
        stored.append(upload)
        answered.append(upload + wait)
        opened.append(timed(open_study, client, study)[0])
        signed.append(timed(client.post, f"/studies/{study}/sign/", json={})[0])
    ratio = statistics.median(answered) / PAPER_SECONDS
    report("Ultrasound: upload acknowledged", stored)
    report("Ultrasound: upload to result", answered, f"{ratio:.2f} of the paper's 2 s on a GPU")
    report("Ultrasound: study and pixels fetched", opened)
    report("Ultrasound: signed, with its PDF", signed)


def mammograms(client, folder):
    stored, opened = [], []
    for number in range(4):
        large = cv2.resize(phantom("benign", number).pixels, (3328, 4096)).astype(np.uint16) * 16
        kind = {
            "Modality": "MG",
            "SOPClassUID": uid.DigitalMammographyXRayImageStorageForPresentation,
        }
        dataset = forms.dicom(large, bits=12, StudyInstanceUID=uid.generate_uid(), **kind)
        pydicom.dcmwrite(folder / "large.dcm", dataset, enforce_file_format=True)
        upload, study = timed(client.upload, folder / "large.dcm")
        client.analysed(study)
        stored.append(upload)
        opened.append(timed(open_study, client, study)[0])
    report("13.6 megapixels: upload acknowledged", stored)
    report("13.6 megapixels: study and pixels fetched", opened)


def main():
    with tempfile.TemporaryDirectory() as folder, running_server(folder) as server:
        client = server.first_account()
        server.wait_for_worker()
        ultrasounds(client, Path(folder))
        mammograms(client, Path(folder))
        worker = server.child("worker", "analysis")
        memory = sum(p.memory_info().rss for p in (worker, *worker.children(recursive=True)))
        print(f"Worker and its decoder: {memory >> 20} MB, {memory / MEMORY_TARGET:.2f} of 2 GB")


if __name__ == "__main__":
    main()
