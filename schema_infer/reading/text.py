"""Open a source as UTF-8 bytes, unzipped and transcoded as need be."""

import codecs
import io
import json
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, BinaryIO

from bqcore.errors import InvalidInput
from schema_infer.reading.plain_file import PlainFile
from schema_infer.reading.sources import MAX_RECORD_BYTES, Source

CHUNK_BYTES = 1 << 20
HEAD_BYTES = 4 << 20
_HEAD_LINES = 50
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
    with source.open() as stored, ExitStack() as opened:
        metered = _Metered(stored, progress)
        stream: Any = io.BufferedReader(metered)
        chunks = _chunks(stream)
        if gzipped := stream.peek(2).startswith(b"\x1f\x8b"):
            chunks = opened.enter_context(closing(_unzipped(stream, source)))
        head = _head(chunks)
        for magic, what in _NOT_TEXT.items():
            if head.startswith(magic):
                raise InvalidInput(f"This is {what}. Save it as CSV or JSON.", source.name)
        found = _encoding(head, encoding)
        is_utf8 = found in ("utf-8", "utf-8-sig")
        if not is_utf8:
            chunks = _transcoded(chain([head], chunks), found, source)
            head = _head(chunks)
        is_plain = is_utf8 and not (gzipped or source.stored)
        start = len(codecs.BOM_UTF8) * head.startswith(codecs.BOM_UTF8)
        if is_plain and (source.size or 0) > len(head) and hasattr(os, "fork"):
            file = PlainFile(source.name, stored.fileno(), start, CHUNK_BYTES, metered.reach)
            yield Text(head[start:], opened.enter_context(file), found, gzipped)
        else:
            yield Text(head[start:], chain([head[start:]], chunks), found, gzipped)


def _encoding(head: bytes, given: str | None) -> str:
    if given and given not in ("utf-8", "utf-16"):
        return given
    found: str = json.detect_encoding(head)
    if found == "utf-16":
        return "utf-16-le" if head.startswith(codecs.BOM_LE) else "utf-16-be"
    return found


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


def _unzipped(stream: Any, source: Source) -> Generator[bytes, None, None]:
    from isal import igzip, igzip_threaded, isal_zlib

    # A thread unzips while this one checks. A pipe gets none, since closing would wait for input.
    threads = int((source.size or 0) > CHUNK_BYTES)
    try:
        with igzip_threaded.open(stream, threads=threads) as plain:  # type: ignore[no-untyped-call]
            yield from _chunks(plain)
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
