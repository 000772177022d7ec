"""Choose the reader for a file."""

import re
from collections.abc import Iterator
from contextlib import contextmanager

from schema_infer.options import ScanOptions
from schema_infer.reading.reader import Reader
from schema_infer.reading.sources import Source
from schema_infer.reading.text import Progress, open_text


@contextmanager
def open_reader(
    source: Source, options: ScanOptions, progress: Progress | None = None
) -> Iterator[Reader]:
    with open_text(source, options.encoding, progress) as text:
        if (options.input_format or _format(source.path, text.head)) == "json":
            from schema_infer.reading.json_reader import JsonReader

            yield JsonReader(source, text, options)
        else:
            from schema_infer.reading.csv_reader import CsvReader

            yield CsvReader(source, text, options)


def _format(path: str, head: bytes) -> str:
    name = path.lower().removesuffix(".gz")
    start = head[:4096].translate(None, b" \t\r\n")
    if name.endswith((".json", ".jsonl", ".ndjson", ".geojson")):
        return "json"
    # A CSV header may start with a bracket, as in [id],[name], but hardly as JSON does.
    like_json = not start or start.startswith((b'{"', b"{}", b"[{", b"[]", b"[["))
    if name.endswith((".csv", ".tsv")):
        return "json" if start and like_json else "csv"
    return "json" if like_json or re.match(rb"\x1e?\{|\[[^A-Za-z]", start) else "csv"
