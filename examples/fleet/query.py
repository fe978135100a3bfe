#!/usr/bin/env python3
"""Runs SQL files on a Seatrace data set and prints their rows as CSV, with DuckDB or on a Spark cluster."""

import argparse
import csv
import re
import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

Engine = Callable[[str], tuple[Sequence[str], Sequence[Sequence[Any]]]]


def duckdb_engine(tables: list[Path]) -> Engine:
    import duckdb

    database = duckdb.connect(config={"autoinstall_known_extensions": False})
    database.execute("SET enable_progress_bar = false")
    # In DuckDB 1.5.1 it now and then drops all rows of a join, as a filter is used before it is built.
    database.execute("SET disabled_optimizers = 'join_filter_pushdown'")
    for table in tables:
        files = str(table / "*/*/*.parquet").replace("'", "''")
        database.execute(
            f"""CREATE VIEW "{table.name}" AS FROM read_parquet('{files}', union_by_name = true,
                hive_types = {{'date': DATE, 'host': VARCHAR}})"""
        )

    def run(sql: str) -> tuple[Sequence[str], Sequence[Sequence[Any]]]:
        result = database.execute(sql)
        return [column[0] for column in result.description], result.fetchall()

    return run


def spark_engine(tables: list[Path], master: str) -> Engine:
    from pyspark.sql import SparkSession

    # Without the inference, a host named 007 stays that text.
    builder = SparkSession.builder.config("spark.sql.sources.partitionColumnTypeInference.enabled", "false")
    spark = builder.master(master).appName("seatrace").getOrCreate()
    for table in tables:
        rows = spark.read.parquet(str(table))
        rows.withColumn("date", rows["date"].cast("date")).createTempView(table.name)

    def run(sql: str) -> tuple[Sequence[str], Sequence[Sequence[Any]]]:
        result = spark.sql(sql)
        return result.columns, result.collect()

    return run


def as_text(cell: Any) -> Any:
    """A spreadsheet would run a name that looks like a formula."""
    return f"'{cell}" if isinstance(cell, str) and cell.startswith(tuple("=+-@\t\r")) else cell


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path, help="the folder that `seactl ship` or `seactl export -f parquet` wrote")
    parser.add_argument("queries", type=Path, nargs="+", help="files with one statement each")
    parser.add_argument("--spark", metavar="MASTER", help="such as spark://HOST:7077, in place of DuckDB")
    parser.add_argument("--folded", action="store_true", help="print no header, and spaces between the columns")
    arguments = parser.parse_args()
    queries = [path.read_text() for path in arguments.queries]
    # Listing a table's files takes time, so only those that a query may name become views.
    folders = {path.parent for path in arguments.data_set.resolve().glob("*/date=*")}
    if not folders:
        parser.error(f"{arguments.data_set} holds no tables; give the folder that has slice/ in it")
    words = {word.lower() for sql in queries for word in re.findall(r"\w+", sql)}
    tables = sorted(folder for folder in folders if folder.name in words)
    run = spark_engine(tables, arguments.spark) if arguments.spark else duckdb_engine(tables)
    output = csv.writer(sys.stdout, lineterminator="\n")
    for number, sql in enumerate(queries):
        columns, rows = run(sql)
        if arguments.folded:
            sys.stdout.writelines(" ".join(map(str, row)) + "\n" for row in rows)
            continue
        if number:
            print()
        output.writerow(columns)
        output.writerows([as_text(cell) for cell in row] for row in rows)


if __name__ == "__main__":
    main()
