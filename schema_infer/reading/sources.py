"""Where bytes come from: files, standard input and Cloud Storage, plain or gzipped."""

from __future__ import annotations

import codecs
import glob
import io
import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from itertools import chain
from os import PathLike
from pathlib import Path
from typing import Any, BinaryIO

from bqcore import storage
from bqcore.errors import InvalidInput
from schema_infer.reading.plain_file import PlainFile

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 4 << 20
_HEAD_LINES = 50
MAX_RECORD_BYTES = 100_000_000
TOO_LONG = "The record is over 100 MB, which is BigQuery's limit for a row. Split it."
STDIN = "-"
Progress = Callable[[int], object]
"""Called with the number of stored bytes just read."""

_NOT_TEXT = {
    b"PK\x03\x04": "a ZIP archive or a spreadsheet",
    b"\xd0\xcf\x11\xe0": "a spreadsheet",
    b"PAR1\x15": "Parquet",
    b"Obj\x01": "Avro",
    b"\x28\xb5\x2f\xfd": "compressed with zstd",
    b"\xfd7zXZ": "compressed with xz",
    b"BZh91AY": "compressed with bzip2",
    b"%PDF-": "a PDF",
    b"SQLite format": "an SQLite database",
    b"<?xml": "XML",
    **dict.fromkeys([b"<!DOCTYPE", b"<!doctype", b"<html"], "a web page"),
}


@dataclass(frozen=True)
class Source:
    path: str
    size: int | None = None
    """None for what can be read only once, such as a pipe."""
    stored: storage.StoredObject | None = None

    @classmethod
    def at(cls, path: str | PathLike[str], generation: int | None = None) -> Source:
        name = str(path)
        if storage.is_uri(name):
            return cls.of(storage.stat(name, generation))
        is_file = name != STDIN and Path(name).is_file()
        return cls(name, Path(name).stat().st_size if is_file else None)

    @classmethod
    def of(cls, stored: storage.StoredObject) -> Source:
        return cls(stored.uri, stored.size, stored)

    @property
    def name(self) -> str:
        return "standard input" if self.path == STDIN else self.path

    def open(self) -> AbstractContextManager[BinaryIO]:
        if self.stored:
            return self.stored.open() if self.size else io.BytesIO()
        return nullcontext(sys.stdin.buffer) if self.path == STDIN else Path(self.path).open("rb")


def find_sources(patterns: Iterable[str | PathLike[str]]) -> list[Source]:
    """Expand globs, local or gs://. A file whose name looks like a glob is just that file."""
    sources = []
    for pattern in map(str, patterns):
        if storage.is_uri(pattern):
            found = list(map(Source.of, storage.matching(pattern)))
        elif pattern == STDIN or Path(pattern).exists():
            found = [Source.at(pattern)]
        else:
            paths = sorted(glob.glob(pattern, recursive=True))  # noqa: PTH207
            found = [Source.at(path) for path in paths if not Path(path).is_dir()]
        if not found:
            raise InvalidInput("There is no such file. Check the name.", pattern)
        sources += found
    return sources


@dataclass
class Text:
    """A file's content. Unless it was transcoded to UTF-8, these are its own bytes."""

    head: bytes
    chunks: Iterable[bytes]
    """All of it, the head too."""
    encoding: str
    """The codec's name. `utf-8` is only an assumption, to be checked as lines are read."""
    gzipped: bool


@contextmanager
def open_text(source: Source, encoding: str | None, progress: Progress | None) -> Iterator[Text]:
    with source.open() as stored:
        metered = _Metered(stored, progress)
        stream: Any = io.BufferedReader(metered)
        gzipped = stream.peek(2).startswith(b"\x1f\x8b")
        chunks = _unzipped(stream, source) if gzipped else _chunks(stream)
        head = _head(chunks)
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic):
                raise InvalidInput(f"This is {what}. Save it as CSV or JSON.", source.name)
        found: str = json.detect_encoding(head)
        if found == "utf-16":
            found += "-le" if head.startswith(codecs.BOM_LE) else "-be"
        if encoding not in (None, "utf-8", "utf-16"):
            found = encoding or found
        if found == "utf-8-sig":
            head = head.removeprefix(codecs.BOM_UTF8)
        elif found != "utf-8":
            chunks = _transcoded(chain([head], chunks), found, source)
            head = _head(chunks).removeprefix(codecs.BOM_UTF8)
        is_plain = found in ("utf-8", "utf-8-sig") and not (gzipped or source.stored)
        if is_plain and (source.size or 0) > len(head) and hasattr(os, "fork"):
            start = len(codecs.BOM_UTF8) * (found == "utf-8-sig")
            with PlainFile(source.name, stored.fileno(), start, CHUNK_BYTES, metered.reach) as file:
                yield Text(head, file, found, gzipped)
        else:
            yield Text(head, chain([head], chunks), found, gzipped)


def _head(chunks: Iterator[bytes]) -> bytes:
    """Enough to tell the format by, even with a header of 10,000 long names."""
    head = b""
    for chunk in chunks:
        head += chunk
        if len(head) >= HEAD_BYTES or len(head.split(b"\n", _HEAD_LINES)) > _HEAD_LINES:
            break
    return head


def line_range(source: Source, start: int, stop: int) -> Iterator[bytes]:
    """The lines that begin within a range of a plain file's bytes."""
    with source.open() as stream:
        chunk = b"\n"
        if start:
            stream.seek(start - 1)
            start += len(_rest_of_line(stream)) - 1
            stream.seek(start)
        while start < stop and (chunk := stream.read(min(CHUNK_BYTES, stop - start))):
            start += len(chunk)
            yield chunk
        if not chunk.endswith(b"\n"):
            yield _rest_of_line(stream)


def _rest_of_line(stream: BinaryIO) -> bytes:
    return stream.readline(MAX_RECORD_BYTES + 2)


class _Metered(io.RawIOBase):
    def __init__(self, stream: BinaryIO, progress: Progress | None) -> None:
        self._stream: Any = stream
        self._progress = progress
        self._position = 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self.reach(self._position + size)
        return size

    def reach(self, position: int) -> None:
        """Tell of the bytes up to here, unless that was done before."""
        if position > self._position:
            if self._progress:
                self._progress(position - self._position)
            self._position = position


def _chunks(stream: BinaryIO) -> Iterator[bytes]:
    while chunk := stream.read(CHUNK_BYTES):
        yield chunk


def _unzipped(stream: Any, source: Source) -> Iterator[bytes]:
    from isal import igzip, isal_zlib

    try:
        yield from _chunks(igzip.open(stream))  # type: ignore[no-untyped-call]
    except (EOFError, igzip.BadGzipFile, isal_zlib.error) as error:  # type: ignore[misc]
        reason = f"The gzip data is damaged or cut short ({error}). Fetch the file again."
        raise InvalidInput(reason, source.name) from error


def _transcoded(chunks: Iterable[bytes], encoding: str, source: Source) -> Iterator[bytes]:
    line = 1
    try:
        for text in codecs.iterdecode(chunks, encoding):
            line += text.count("\n")
            yield text.encode()
    except UnicodeDecodeError as error:
        line += error.object[: error.start].decode(encoding, "replace").count("\n")
        reason = f"This is not {encoding} text. Name the encoding with --encoding."
        raise InvalidInput(reason, source.name, line) from error
