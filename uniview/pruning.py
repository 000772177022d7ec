"""Say where a filter on the view will not prune a version's partitions."""

from collections import defaultdict
from collections.abc import Iterator, Mapping

from bqcore.words import first_few
from uniview.columns import Column
from uniview.versions import INGESTION_TIME, Version

_TABLES_NAMED = 5


def pruning_notes(
    versions: list[Version],
    sources: list[tuple[Column, ...]],
    targets: Mapping[str, Column],
) -> Iterator[str]:
    """`targets` has the view's columns by key, with its alias of ingestion time under that name."""
    for key in dict.fromkeys(v.partitioned_by.lower() for v in versions if v.partitioned_by):
        target = targets[key]
        by_cause = defaultdict(list)
        for version, columns in zip(versions, sources, strict=True):
            if cause := _obstacle(version, columns, key, target):
                by_cause[cause].append(version.table.name)
        for cause, tables in by_cause.items():
            named = first_few(tables, _TABLES_NAMED)
            yield f"A filter on {target.name} may not prune partitions of {named}: {cause}."


def _obstacle(
    version: Version, columns: tuple[Column, ...], key: str, target: Column
) -> str | None:
    partitioned = (version.partitioned_by or "").lower() == key
    source = next((column for column in columns if column.key == key), None)
    if partitioned and (source is None or source.same_type(target)):
        return None
    if source is None and key != INGESTION_TIME.lower():
        cause = "the column is missing there"
    elif source and partitioned:
        cause = f"it is cast from {source.label} to {target.label}"
    else:
        cause = "it is not the partitioning column there"
    refused = ", and a required partition filter makes such a query fail"
    return cause + refused * version.needs_partition_filter
