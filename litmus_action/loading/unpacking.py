"""Opening gzip, zip and tar, within limits. Nothing is written under a name that an archive chose."""

import codecs
import json
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

from litmus_action.model.errors import UnusableInputError
from litmus_action.readers.base import HEAD, Source

LARGEST_FILE = 4 << 30
LARGEST_UNPACKED = 16 << 30
MOST_FILES = 200_000
DEEPEST_ARCHIVE = 4
_IN_MEMORY = 8 << 20
_SPLIT = "Split the run into smaller shards, or upload the result files alone."

Member = tuple[str, IO[bytes]]


class Budget:
    """What one measurement may still unpack."""

    def __init__(self) -> None:
        self.files = MOST_FILES
        self.bytes = LARGEST_UNPACKED

    def spend(self, name: str, *, files: int = 0, size: int = 0) -> None:
        self.files -= files
        self.bytes -= size
        if self.files < 0:
            raise UnusableInputError(name, f"the results are over the limit of {MOST_FILES:,} files", _SPLIT)
        if self.bytes < 0:
            raise UnusableInputError(name, f"the results unpack to over {LARGEST_UNPACKED >> 30} GiB", _SPLIT)


def check_size(name: str, size: int) -> None:
    if size > LARGEST_FILE:
        raise UnusableInputError(name, f"it is over the limit of {LARGEST_FILE >> 30} GiB for one file", _SPLIT)


def as_source(name: str, stream: IO[bytes]) -> Source:
    check_size(name, stream.seek(0, 2))
    stream.seek(0)
    head = stream.read(HEAD)
    stream.seek(0)
    return Source(name, stream, head)


def is_zip(source: Source) -> bool:
    return source.head.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def unwrapped(source: Source, budget: Budget) -> Iterator[Member] | None:
    """The one file inside a gzip or a text encoding other than plain UTF-8, or the files of a tar."""
    if source.head.startswith(b"\x1f\x8b"):
        return _copies(source, _gunzip(source), budget)
    if source.head[257:262] == b"ustar":
        return _copies(source, _untar(source), budget)
    if not is_zip(source) and (encoding := json.detect_encoding(source.head)) != "utf-8":
        recoded: Any = codecs.EncodedFile(source.stream, "utf-8", encoding)
        return _copies(source, iter([(source.name, recoded)]), budget)
    return None


def unzipped(source: Source, budget: Budget) -> Iterator[Member]:
    return _copies(source, _unzip(source), budget)


def _gunzip(source: Source) -> Iterator[Member]:
    import gzip

    with gzip.GzipFile(fileobj=source.stream, mode="rb") as stream:
        yield source.name, stream  # type: ignore[misc]


def _untar(source: Source) -> Iterator[Member]:
    import tarfile

    with tarfile.open(fileobj=source.stream, mode="r:") as archive:
        for member in archive:
            name = f"{source.name}/{member.name.removeprefix('./')}"
            check_size(name, member.size)
            if member.isfile() and (stream := archive.extractfile(member)):
                yield name, stream
        # tarfile takes a cut at a member's edge, or a damaged header, for the end.
        source.stream.seek(archive.offset)
        if source.stream.read(512) != bytes(512):
            raise EOFError


def _unzip(source: Source) -> Iterator[Member]:
    import zipfile

    with zipfile.ZipFile(source.stream) as archive:
        for member in sorted(archive.infolist(), key=lambda member: member.filename):
            name = f"{source.name}/{member.filename}"
            check_size(name, member.file_size)
            if not member.is_dir():
                with archive.open(member) as stream:
                    yield name, stream


def _copies(source: Source, members: Iterator[Member], budget: Budget) -> Iterator[Member]:
    """Each member as a seekable, nameless file, which lasts until the next is asked for."""
    from tempfile import SpooledTemporaryFile

    with unpacking(source):
        for name, stream in members:
            with SpooledTemporaryFile(_IN_MEMORY) as copy:
                while chunk := stream.read(1 << 20):
                    budget.spend(name, size=len(chunk))
                    copy.write(chunk)
                    check_size(name, copy.tell())
                yield name, copy


@contextmanager
def unpacking(source: Source) -> Iterator[None]:
    """Explain a damaged archive. Each library has its own errors for one, and no common base."""
    try:
        yield
    except UnusableInputError:
        raise
    except UnicodeError:
        raise source.unusable("it is not text in a known encoding", "Save the file as UTF-8.") from None
    except Exception:
        remedy = "Download or make it again, as an unencrypted zip, tar or gzip file."
        raise source.unusable("the archive is cut off or damaged", remedy) from None
