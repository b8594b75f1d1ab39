"""What every reader is given and what it must provide."""

import re
from collections.abc import Callable, Sequence
from typing import IO, Any

from msgspec import Struct

from litmus_action.model.errors import UnusableInputError
from litmus_action.model.measurement import ERROR, Measurement, Observed, Outcome
from litmus_action.model.policy import Declarations
from litmus_action.model.report import Request
from litmus_action.model.transcript import Message, Transcript

HEAD = 256 << 10
OUTPUT = "{output}"


class Source(Struct, frozen=True):
    """One file, already unpacked. Text is UTF-8 with no byte order mark."""

    name: str
    stream: IO[bytes]  # seekable, and at its start when a reader gets it
    head: bytes  # its first bytes, to recognise it by

    def has_keys(self, *keys: str) -> bool:
        """Whether the head has each of these JSON keys. Text in a JSON string cannot pose as one."""
        return all(re.search(b'"%b"\\s*:' % key.encode(), self.head) for key in keys)

    def unusable(self, cause: str, remedy: str) -> UnusableInputError:
        return UnusableInputError(self.name, cause, remedy)


class Context(Struct, frozen=True, kw_only=True):
    """What the user supplied beside the result files."""

    declared: Declarations = Declarations()
    harness_config: dict[str, Any] | None = None
    listener: Callable[[Transcript], None] | None = None  # set only when transcripts are wanted

    def unless_empty(self, outcome: Outcome, reply: object) -> Outcome:
        """Saying nothing is no answer, unless the team declared that it is one."""
        empty = not reply.strip() if isinstance(reply, str) else reply in (None, [], {})
        return ERROR if empty and not self.declared.empty else outcome

    def tell(self, probe: Observed, outcome: Outcome, messages: list[Message], reply: Message) -> None:
        if self.listener:
            about = {"key": probe.key, "probe": probe.name, "family": probe.family}
            self.listener(Transcript(**about, outcome=outcome, messages=messages, reply=reply))


class Reader(Struct, frozen=True, kw_only=True):
    name: str
    recognises: Callable[[Source], bool]
    read: Callable[[Source, Context], Measurement]
    generic: bool = False  # asked last, because harnesses' own files can look like it
    rerun: Callable[[Sequence[Request]], list[list[str]]] | None = None
    """The harness's arguments that sample the requested probes: a list for each time it must be started.

    They may run more than was asked for. `OUTPUT` in them stands for a path, less its suffix, to write to.
    """
