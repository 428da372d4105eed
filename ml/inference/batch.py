"""Analyse files, folders, archives and manifests, with one result an image or an MRI series."""

import os
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from ml.imaging.files import Found, expand
from ml.imaging.isolation import isolated
from ml.imaging.reading import inspect_file, read_header, read_scan
from ml.imaging.scan import Box, Modality, Scan, UnreadableFile
from ml.imaging.series import Slice, arrange_series
from ml.inference.analyser import Analyser
from ml.inference.outcome import Outcome, Status
from ml.training.manifest import ManifestError, read_manifests

MANIFEST_SUFFIXES = (".csv", ".tsv", ".xlsx")


class Request(NamedTuple):
    modality: Modality | None = None
    roi: Box | None = None
    frame: int | None = None
    force: bool = False


Job = tuple[Found, Request]


@dataclass(frozen=True)
class Result:
    file: str
    outcome: Outcome
    scan: Scan | None = None
    series: dict[str, Any] | None = None

    def record(self) -> dict[str, Any]:
        outcome = self.outcome
        record: dict[str, Any] = {
            "file": self.file,
            "status": outcome.status,
            "modality": outcome.modality,
        }
        if outcome.prediction:
            record |= outcome.prediction.model_dump(mode="json") | {"forced": outcome.forced}
        else:
            record["reason"] = outcome.reason
        if self.scan and self.scan.header and self.scan.header.frames > 1:
            record["frame"] = self.scan.frame
        return record | (self.series or {}) | {"notes": list(outcome.notes)}


def analyse_paths(analyser: Analyser, paths: Iterable[Path], request: Request) -> Iterator[Result]:
    """Images come in the order given. Series come last, once all their slices are known."""
    series: dict[object, list[Job]] = defaultdict(list)
    with tempfile.TemporaryDirectory() as scratch:
        for found, asked in (job for path in paths for job in _jobs(path, request, Path(scratch))):
            try:
                if found.problem:
                    raise UnreadableFile(found.problem)
                header = isolated(read_header, found.path)
                if header.is_mri and (header.series_uid or header.frames > 1):
                    series[header.patient_id, header.series_uid or found.path].append(
                        (found, asked)
                    )
                else:
                    yield Result(found.name, *_analyse(analyser, found.path, asked))
            except UnreadableFile as problem:
                yield _refused(found.name, problem)
        for jobs in series.values():
            yield from _analyse_series(analyser, jobs)


def _jobs(path: Path, request: Request, scratch: Path) -> Iterator[Job]:
    """What is given on the command line overrides a manifest's columns."""
    if path.suffix.lower() not in MANIFEST_SUFFIXES:
        yield from ((found, request) for found in expand(path, scratch))
        return
    try:
        cases = read_manifests([path], labelled=False)
    except ManifestError as problem:
        yield Found(str(path), path, str(problem)), request
        return
    if not cases:
        yield Found(str(path), path, "This manifest lists no images."), request
    for case in cases:
        frame = case.frame if request.frame is None else request.frame
        asked = Request(
            request.modality or case.modality, request.roi or case.roi, frame, request.force
        )
        yield from ((found, asked) for found in expand(case.path, scratch))


def _analyse(analyser: Analyser, path: Path, request: Request) -> tuple[Outcome, Scan]:
    scan = isolated(read_scan, path, request.frame)
    return analyser.analyse(scan, request.modality, request.roi, request.force), scan


def _analyse_series(analyser: Analyser, jobs: list[Job]) -> Iterator[Result]:
    """A damaged slice gets a line of its own, and the series goes on without it."""
    whole: dict[Path, Job] = {}
    for found, asked in jobs:
        try:
            isolated(inspect_file, found.path)
            whole[found.path] = found, asked
        except UnreadableFile as problem:
            yield _refused(found.name, problem)
    if not whole:
        return
    names = [found.name for found, _ in whole.values()]
    mixed = len({Path(name).is_absolute() for name in names}) > 1
    name = names[0] if mixed else os.path.commonpath(names) or "."
    boxes = {
        Slice(path, asked.frame or 0): asked.roi for path, (_, asked) in whole.items() if asked.roi
    }
    try:
        # One box for every slice says nothing about which is the key slice.
        telling = len(boxes) < len(whole) or len(set(boxes.values())) > 1
        arranged = isolated(arrange_series, list(whole), boxes if telling else None)
        found, asked = whole[arranged.key.path]
        if asked.frame is None:
            asked = asked._replace(frame=arranged.key.frame)
        details = {
            "key_slice": found.name,
            "slices": sum(map(len, arranged.phases)),
            "phases": len(arranged.phases),
        }
        yield Result(name, *_analyse(analyser, found.path, asked), details)
    except UnreadableFile as problem:
        yield _refused(name, problem)


def _refused(name: str, problem: UnreadableFile) -> Result:
    return Result(name, Outcome(Status.REFUSED, reason=str(problem)))
