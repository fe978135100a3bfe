"""Usage: read_parquet.py DATA_SET [READER...]. Pickles what DuckDB and pyarrow read in each table, as rows of dictionaries.
It runs under the Python that has them. Times become microseconds and dates text."""

import pickle
import sys
from pathlib import Path

import duckdb
import pyarrow
import pyarrow.compute
import pyarrow.dataset
import pyarrow.parquet


def with_duckdb(folder):
    files = str(folder / "*/*/*.parquet")
    rows = duckdb.sql("FROM read_parquet(?, hive_types = {'date': VARCHAR, 'host': VARCHAR})", params=[files])
    rows = rows.select("* REPLACE (epoch_us(time) AS time)") if "time" in rows.columns else rows
    return [dict(zip(rows.columns, row)) for row in rows.fetchall()]


def check_statistics(path):
    """Engines skip row groups by these, so a wrong one loses rows."""
    file = pyarrow.parquet.ParquetFile(path, page_checksum_verification=True)
    assert file.metadata.metadata[b"seatrace.schema"] == b"1"
    for number in range(file.num_row_groups):
        for index, values in enumerate(file.read_row_group(number).columns):
            stated = file.metadata.row_group(number).column(index).statistics
            assert stated.null_count == values.null_count, (path, index)
            values = values.cast("int64") if pyarrow.types.is_timestamp(values.type) else values
            least, most = (each.as_py() for each in pyarrow.compute.min_max(values).values())
            if stated.has_min_max:
                numbers = stated.physical_type == "INT64"
                assert ((stated.min_raw, stated.max_raw) if numbers else (stated.min, stated.max)) == (least, most), (path, index)
            else:
                assert least is None or max(len(least), len(most)) > 64, (path, index)


def with_pyarrow(folder):
    partitions = pyarrow.dataset.partitioning(pyarrow.schema({"date": "string", "host": "string"}), flavor="hive")
    files = pyarrow.dataset.dataset(folder, partitioning=partitions)
    for path in files.files:
        check_statistics(path)
    table = files.to_table()
    if "time" in table.column_names:
        assert table["time"].type == pyarrow.timestamp("us", "UTC")
        table = table.set_column(table.column_names.index("time"), "time", table["time"].cast("int64"))
    return table.to_pylist()


readers = {"duckdb": with_duckdb, "pyarrow": with_pyarrow}
folders = [path for path in Path(sys.argv[1]).iterdir() if path.name != "_state" and any(path.rglob("*.parquet"))]
pickle.dump([{folder.name: readers[name](folder) for folder in folders} for name in sys.argv[2:] or readers], sys.stdout.buffer)
