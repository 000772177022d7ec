"""The schema model: plain field dicts, as the REST API and `bq show --schema` write them.

Dicts, because building the client's SchemaField objects costs more than planning a whole view.
"""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from bqcore.errors import InvalidInput
from bqcore.names import quote_name

Field = dict[str, Any]

MAX_COLUMNS = 10_000
MAX_RECORD_DEPTH = 15

_SQL_NAMES = {"INTEGER": "INT64", "FLOAT": "FLOAT64", "BOOLEAN": "BOOL", "RECORD": "STRUCT"}
_API_NAMES = {sql: api for api, sql in _SQL_NAMES.items()}
_SPELLINGS = {
    **_SQL_NAMES,
    **dict.fromkeys(["INT", "SMALLINT", "BIGINT", "TINYINT", "BYTEINT"], "INT64"),
    "DECIMAL": "NUMERIC",
    "BIGDECIMAL": "BIGNUMERIC",
}
SCALAR_TYPES = (
    *("STRING", "BYTES", "BOOL", "INT64", "NUMERIC", "BIGNUMERIC", "FLOAT64"),
    *("DATE", "TIME", "DATETIME", "TIMESTAMP", "INTERVAL", "GEOGRAPHY", "JSON"),
)


def sql_name(type_name: str) -> str:
    """Any spelling of a type as SQL has it: INT64, FLOAT64, BOOL, STRUCT."""
    upper = type_name.upper()
    return _SPELLINGS.get(upper, upper)


def api_name(type_name: str) -> str:
    """Any spelling of a type as `bq show` has it: INTEGER, FLOAT, BOOLEAN, RECORD."""
    name = sql_name(type_name)
    return _API_NAMES.get(name, name)


def is_repeated(field: Field) -> bool:
    return (field.get("mode") or "").upper() == "REPEATED"


def is_required(field: Field) -> bool:
    return (field.get("mode") or "").upper() == "REQUIRED"


def type_limits(field: Field) -> str:
    """The `(10, 2)` of NUMERIC(10, 2), or nothing."""
    limits = [str(field[key]) for key in ("maxLength", "precision", "scale") if key in field]
    return f"({', '.join(limits)})" if limits else ""


def sql_type(field: Field) -> str:
    """A field's whole type, such as ARRAY<STRUCT<`id` INT64>>."""
    name = sql_name(field["type"])
    if name == "STRUCT":
        members = (f"{quote_name(child['name'])} {sql_type(child)}" for child in field["fields"])
        name = f"STRUCT<{', '.join(members)}>"
    elif name == "RANGE":
        name = f"RANGE<{sql_type(field['rangeElementType'])}>"
    return f"ARRAY<{name}>" if is_repeated(field) else name


def walk(fields: Iterable[Field], prefix: str = "") -> Iterator[tuple[str, Field]]:
    """Every field at any depth with its dotted path, parents first."""
    for field in fields:
        path = prefix + field["name"]
        yield path, field
        yield from walk(field.get("fields") or (), f"{path}.")


def table_fields(table: dict[str, Any]) -> list[Field]:
    """The fields of a REST Table resource, which may have no schema at all."""
    fields: list[Field] = (table.get("schema") or {}).get("fields") or []
    return fields


def read_schema(path: Path) -> list[Field]:
    """Read a file that `bq show --schema` or `bq show --format=json` wrote."""
    try:
        content = json.loads(path.read_bytes())
    except json.JSONDecodeError as error:
        raise InvalidInput(f"This is not JSON ({error.msg}).", str(path), error.lineno) from error
    except (UnicodeDecodeError, RecursionError) as error:
        raise InvalidInput(f"This is not JSON ({error}).", str(path)) from error
    if isinstance(content, dict):
        content = content.get("schema", content)
    fields = content.get("fields") if isinstance(content, dict) else content
    if fault := _fault_in(fields, depth=0):
        raise InvalidInput(f"{fault} Write the file with `bq show --schema`.", str(path))
    return list(fields or ())


def _fault_in(fields: Any, depth: int) -> str | None:
    if not isinstance(fields, list):
        return "A schema or a RECORD needs a list of fields."
    if depth > MAX_RECORD_DEPTH:
        return f"BigQuery nests at most {MAX_RECORD_DEPTH} levels."
    seen = set()
    for field in fields:
        match field:
            case {"name": str(name)} if name.lower() in seen:
                return f"There are two fields named {name}."
            case {"name": str(name), "type": str(kind)} if name:
                seen.add(name.lower())
                if fault := _fault_in_type(field, sql_name(kind), depth):
                    return fault
            case _:
                return "Every field needs a name and a type."
    return None


def _fault_in_type(field: Field, kind: str, depth: int) -> str | None:
    if str(field.get("mode") or "NULLABLE").upper() not in ("NULLABLE", "REQUIRED", "REPEATED"):
        return f"{field['name']} has the unknown mode {field['mode']}."
    match kind, field:
        case "STRUCT", _:
            return _fault_in(field.get("fields") or None, depth + 1)
        case "RANGE", {"rangeElementType": {"type": "DATE" | "DATETIME" | "TIMESTAMP"}}:
            return None
    return None if kind in SCALAR_TYPES else f"{field['name']} has the unknown type {kind}."


def parse_pin(text: str) -> tuple[str, str]:
    """Read `PATH=TYPE`, as `--as` takes it. A column's name may itself hold `=`."""
    path, _, type_name = text.rpartition("=")
    if not path.strip():
        raise InvalidInput(f"{text!r} is not of the form PATH=TYPE, such as order.total=NUMERIC.")
    return path.strip(), scalar_type(type_name)


def scalar_type(type_name: str) -> str:
    """The SQL name of a scalar type that a user wrote."""
    name = sql_name(type_name.strip())
    if name not in SCALAR_TYPES:
        raise InvalidInput(f"{type_name!r} is not a type. Use one of {', '.join(SCALAR_TYPES)}.")
    return name
