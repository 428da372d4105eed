"""What every format offers once its file is open."""

from abc import ABC, abstractmethod
from collections.abc import Iterator

from ml.imaging.header import Header
from ml.imaging.levels import Frame


class Source(ABC):
    header: Header

    @abstractmethod
    def frame(self, index: int) -> Frame: ...

    def frames(self) -> Iterator[Frame]:
        return map(self.frame, range(self.header.frames))
