"""A progress bar for a long read."""

import io
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from tqdm import tqdm


class _Metered(io.FileIO):
    """Counts below the buffer, so reading by line, by chunk and by seeking all move the bar."""

    bar: Any

    def readinto(self, buffer: Any) -> int | None:
        size = super().readinto(buffer)
        self.bar.update(min(size or 0, self.bar.total - self.bar.n))
        return size


@contextmanager
def with_progress(file: IO[bytes], name: str, size: int) -> Iterator[IO[bytes]]:
    raw = _Metered(file.fileno(), closefd=False)
    with tqdm(desc=ascii(name)[1:-1], total=size, unit="B", unit_scale=True, leave=False) as raw.bar:
        yield io.BufferedReader(raw)
