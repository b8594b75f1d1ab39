"""Finding the result files among what was given, and handing each to its reader."""

import hashlib
import os
import re
from collections.abc import Iterable, Iterator
from io import BytesIO
from pathlib import Path
from typing import IO, NamedTuple, NoReturn

from msgspec.structs import replace

from litmus_action.loading.files import explained, matching
from litmus_action.loading.progress import counted_off, watched
from litmus_action.loading.unpacking import DEEPEST_ARCHIVE, as_source, unwrapped, unzipped
from litmus_action.model.errors import UnusableInputError, shallow
from litmus_action.model.measurement import Measurement
from litmus_action.model.policy import Policy
from litmus_action.model.transcript import Transcript
from litmus_action.readers import readers
from litmus_action.readers.base import Context, Source
from litmus_action.readers.base.archives import Budget, is_zip

# A file or folder on disk, or a named, seekable stream such as a downloaded artifact.
Upload = Path | tuple[str, IO[bytes]]

_ZIP_OPENING = 40
_NEVER_RESULTS = re.compile(
    r"(^|/)(__MACOSX/|\.git/|\.litmus/|\.buffer/|\._[^/]*$|\.DS_Store$)|\.hitlog\.jsonl(\.gz)?$"
)
_UNRELATED = re.compile(
    r"(^|/)(readme|licen[cs]e|notice)[^/]*$|(^|/)(\.gitignore|\.gitkeep|Thumbs\.db)$"
    r"|(^|/)(logs\.json|listing\.json|eval-set\.json|\.eval-set-id)$"  # Inspect's indexes of a folder
    r"|\.(md|txt|log|html?|css|js|py|sh|png|jpe?g|gif|svg|pdf|ya?ml|toml)(\.gz)?$",
    re.IGNORECASE,
)


def read_all(
    uploads: Iterable[Upload], context: Context, policy: Policy, passed_over: list[str]
) -> Iterator[tuple[str, Measurement]]:
    """Each result file's name and measurement. Files that are plainly something else go to `passed_over`."""
    search = _Search(context, policy, passed_over)
    found: Iterable[_Found] = search.uploads(uploads)
    if context.declared.target:
        found = _of_target(list(found), context.declared.target)
    for name, run, held_back in found:
        if context.listener:
            for transcript in held_back:
                context.listener(transcript)
        yield name, run


class _Found(NamedTuple):
    name: str
    run: Measurement
    held_back: list[Transcript]  # until it is known that the file is of the declared target


def _of_target(found: list[_Found], target: str) -> list[_Found]:
    """A harness may write a file for each target. A declaration chooses among them, and does not rename one."""
    chosen = [it for it in found if it.run.targets == {target}]
    if not chosen or len(chosen) == len(found):
        return found
    chosen[0].run.declared.add("target")
    return [it for it in found if it.run.targets <= {target}]


class _Search:
    def __init__(self, context: Context, policy: Policy, passed_over: list[str]) -> None:
        self.context = context
        self.passed_over = passed_over
        self.budget = Budget()
        named = (policy.tools, policy.harness_config)
        self.supplements = {Path(path).name for path in named if path}
        self.ignored = [f"**/{pattern}" for pattern in (*policy.ignore, *policy.watch)]

    def uploads(self, uploads: Iterable[Upload]) -> Iterator[_Found]:
        for upload in uploads:
            if not isinstance(upload, Path):
                yield from self._file(*upload, depth=0, inner="")
                continue
            for path in counted_off(upload.name, _files_at(upload)):
                with explained(path), path.open("rb") as file:
                    inner = "" if path == upload else path.relative_to(upload).as_posix()
                    seekable = file if file.seekable() else BytesIO(file.read())
                    yield from self._file(path.as_posix(), seekable, depth=0, inner=inner)

    def _file(self, name: str, stream: IO[bytes], depth: int, inner: str) -> Iterator[_Found]:
        """`inner` is the file's path within the folder or archive that was given, if it was."""
        self.budget.spend(name, files=1)
        own_name = inner or name.rpartition("/")[2]
        if _NEVER_RESULTS.search(own_name) or (inner and self.ignored and matching([inner], self.ignored)):
            self.passed_over.append(name)
            return
        with watched(name, stream) as metered:
            yield from self._content(as_source(name, metered), depth, inner)

    def _content(self, source: Source, depth: int, inner: str) -> Iterator[_Found]:
        name, own_name = source.name, (inner or source.name).rpartition("/")[2]
        members = unwrapped(source, self.budget)
        if members is None and (found := self._measurement(source)):
            yield found
        elif members := members or (unzipped(source, self.budget) if is_zip(source) else None):
            if depth > DEEPEST_ARCHIVE:
                cause = f"archives are nested past the limit of {DEEPEST_ARCHIVE}"
                raise source.unusable(cause, "Put the result files in one archive.")
            for member, content in members:
                yield from self._file(member, content, depth + 1, (inner + member[len(name) :]).lstrip("/"))
        elif _UNRELATED.search(own_name) or own_name in self.supplements:
            self.passed_over.append(name)
        else:
            _refuse(source)

    def _measurement(self, source: Source) -> _Found | None:
        held_back: list[Transcript] = []
        undecided = self.context.listener and self.context.declared.target
        context = replace(self.context, listener=held_back.append) if undecided else self.context
        # A zip that is not compressed shows its files' text, and must not be taken for one of them.
        outside = replace(source, head=source.head[:_ZIP_OPENING]) if is_zip(source) else source
        with shallow(source.name):
            for reader in readers():
                source.stream.seek(0)
                if reader.recognises(outside):
                    source.stream.seek(0)
                    run = reader.read(source, context)
                    if not run.origins:
                        source.stream.seek(0)
                        run.origins.add(_content_digest(source.stream))
                    return _Found(source.name, run, held_back)
        return None


def _content_digest(stream: IO[bytes]) -> str:
    hashed = hashlib.sha256()
    while chunk := stream.read(1 << 20):
        hashed.update(chunk)
    return hashed.hexdigest()


def _refuse(source: Source) -> NoReturn:
    if not source.head.strip():
        raise source.unusable("the file is empty", "Check that the harness ran to its end, and run it again.")
    formats = ", ".join(reader.name for reader in readers())
    remedy = f"The formats are: {formats}. If the file is not a result, add it to the policy's `ignore` list."
    raise source.unusable("it is damaged, or not in a known result format", remedy)


def _files_at(path: Path) -> list[Path]:
    if not path.is_dir():
        return [path]

    def refuse(error: OSError) -> NoReturn:  # a folder that cannot be listed may hold the failing shard
        raise error

    with explained(path):
        files = sorted(Path(folder, name) for folder, _, names in os.walk(path, onerror=refuse) for name in names)
    if not files:
        raise UnusableInputError(str(path), "the folder is empty", "Check where the harness writes its results.")
    return files
