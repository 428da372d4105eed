"""The questions that a bundle can answer."""

from dataclasses import dataclass

from ml.imaging.scan import Modality


@dataclass(frozen=True)
class Task:
    name: str
    modality: Modality
    classes: tuple[str, ...]
    # The classes whose probabilities add up to p_malignant.
    malignant: tuple[str, ...] = ("malignant",)
    needs_roi: bool = False

    @property
    def malignant_columns(self) -> list[int]:
        return [self.classes.index(name) for name in self.malignant]

    @property
    def normal_column(self) -> int | None:
        """The class that means "no finding", where the task has one."""
        return self.classes.index("normal") if "normal" in self.classes else None


TASKS = {
    task.name: task
    for task in (
        Task("ultrasound", Modality.ULTRASOUND, ("normal", "benign", "malignant")),
        Task("mammography", Modality.MAMMOGRAPHY, ("benign", "malignant"), needs_roi=True),
        Task("histopathology", Modality.HISTOPATHOLOGY, ("benign", "malignant")),
    )
}
