"""SQL over a case, in a DuckDB that can see nothing else."""

import glob
import re
from collections import Counter
from dataclasses import dataclass
from typing import Any

import duckdb
import polars as pl

from vedette.case.case import Case
from vedette.case.verdicts import suppressed
from vedette.model.errors import VedetteError
from vedette.model.events import SCHEMAS, no_events

_CLOSED: dict[str, Any] = {
    "autoinstall_known_extensions": False,
    "autoload_known_extensions": False,
    "allow_persistent_secrets": False,
    "python_enable_replacements": False,
    "temp_directory": "",
}
#: Types that Polars lacks, and what they become. An interval becomes seconds.
_CONVERSIONS = {"INTERVAL": "epoch({})", "HUGEINT": "{}::BIGINT", "UUID": "{}::VARCHAR", "BLOB": "{}::VARCHAR"}


@dataclass
class _Stream:
    """Hands DuckDB a frame as a plain Arrow stream, which needs no PyArrow."""

    frame: pl.DataFrame

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self.frame.__arrow_c_stream__(requested_schema)


def query(case: Case, sql: str) -> pl.DataFrame:
    """The result of one ``SELECT``, in DuckDB's dialect.

    The tables are ``incidents``, ``findings``, ``suppressed``, ``files``, one for each kind of event, and ``events``
    for all kinds together.
    """
    try:
        with duckdb.connect(config=_CLOSED) as database:
            _fill(database, case)
            statements = database.extract_statements(sql)
            if len(statements) != 1 or statements[0].type != duckdb.StatementType.SELECT:
                raise VedetteError("query takes one SELECT; SHOW TABLES and DESCRIBE flow say what there is")
            return pl.DataFrame(_convertible(database.sql(sql)))
    except duckdb.PermissionException as error:
        raise VedetteError("query reads only the tables of the case; SHOW TABLES lists them") from error
    except (duckdb.Error, pl.exceptions.PolarsError) as error:
        raise VedetteError(" ".join(re.split(r"\n+LINE \d", str(error))[0].split())) from error


def _fill(database: duckdb.DuckDBPyConnection, case: Case) -> None:
    tables = {"incidents": case.incidents, "findings": case.findings, "files": case.files}
    tables["suppressed"] = suppressed(case)
    parts = {kind: [str(path.resolve()) for path in case.parts(kind)] for kind in SCHEMAS}
    for name, table in (tables | {f"_{kind}": no_events(kind) for kind in SCHEMAS}).items():
        database.register("frame", _Stream(table.cast({pl.Categorical: pl.String})))
        database.execute(f"CREATE SCHEMA IF NOT EXISTS blank; CREATE TABLE {name.replace('_', 'blank.')} AS FROM frame")
        database.unregister("frame")
    for kind, paths in parts.items():
        # The blank table supplies the columns that an older case, or a kind without events, lacks.
        stored = f"UNION ALL BY NAME FROM read_parquet({_list([glob.escape(path) for path in paths])})" if paths else ""
        database.execute(f"CREATE VIEW {kind} AS FROM blank.{kind} {stored}")
    every = " UNION ALL BY NAME ".join(f"SELECT '{kind}' AS kind, * FROM {kind}" for kind in SCHEMAS)
    database.execute(f"CREATE VIEW events AS {every}")
    paths = [spelling for own in parts.values() for path in own for spelling in (path, glob.escape(path))]
    database.execute(f"SET TimeZone = 'UTC'; SET allowed_paths = {_list(paths)}; SET enable_progress_bar = false")
    database.execute("SET enable_external_access = false; SET lock_configuration = true")


def _list(texts: list[str]) -> str:
    return "[" + ", ".join("'" + text.replace("'", "''") + "'" for text in texts) + "]"


def _convertible(result: duckdb.DuckDBPyRelation) -> duckdb.DuckDBPyRelation:
    """The same rows in types that Polars has, under names that differ."""
    seen, columns = Counter[str](), []
    for place, (name, kind) in enumerate(zip(result.columns, result.types, strict=True), 1):
        seen[name] += 1
        label = (name if seen[name] == 1 else f"{name}_{seen[name]}").replace('"', '""')
        columns.append(f'{_CONVERSIONS.get(str(kind), "{}").format(f"#{place}")} AS "{label}"')
    return result.project(", ".join(columns))
