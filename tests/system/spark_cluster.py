"""The queries of examples/fleet on a Spark standalone cluster, over 1,000 simulated hosts. It takes minutes, so its name
keeps it out of the usual run; `./dev test fleet` runs it."""

import json
import os
import shutil
import socket
import urllib.request

import data_sets
import pytest
from data_sets import CACHE, EXAMPLES, FIRST_DAY_NS, copy_as, run_examples
from harness import missing, wait_until
from test_report_samples import random_work, write
from test_stored_sessions import STORED

HOSTS = int(os.environ.get("SEATRACE_FLEET_HOSTS", 1000))
SLOW_HOSTS = {7, HOSTS // 2, HOSTS - 1}


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture
def cluster(sea):
    """A master and two workers on loopback. Gives the master's address, its state and a client's environment."""
    home = CACHE / "pyspark/pyspark"
    if not home.exists() or not shutil.which("java"):
        missing("conda-forge's pyspark, or Java")
    (sea.folder / "spark-defaults.conf").write_text(f"""
        spark.executor.memory 1g
        spark.driver.host 127.0.0.1
        spark.ui.enabled false
        spark.master.rest.enabled false
        spark.sql.shuffle.partitions 4
        spark.sql.sources.parallelPartitionDiscovery.parallelism 4
        spark.scheduler.minRegisteredResourcesRatio 1
        spark.cores.max 2
        spark.sql.warehouse.dir {sea.folder}/warehouse""")
    env = {**sea.env, "SPARK_HOME": str(home), "SPARK_CONF_DIR": str(sea.folder), "SPARK_LOCAL_IP": "127.0.0.1",
           "SPARK_LOCAL_DIRS": str(sea.folder), "SPARK_SCALA_VERSION": "2.13",
           "PYTHONPATH": ":".join(map(str, (home / "python/lib").glob("*.zip")))}
    port, page_port = free_port(), free_port()
    master = f"spark://127.0.0.1:{port}"

    def start(role, *options):
        with open(sea.folder / "spark.log", "a") as log:
            sea.spawn("bash", home / "bin/spark-class", f"org.apache.spark.deploy.{role}", "--host", "127.0.0.1", *options,
                      env=env, stdout=log, stderr=log)

    def state():
        try:
            with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"http://127.0.0.1:{page_port}/json/") as reply:
                return json.load(reply)
        except OSError:
            return {}

    start("master.Master", "--port", port, "--webui-port", page_port)
    wait_until(lambda: state().get("status") == "ALIVE", "the master is up", 300)
    for number in range(2):
        start("worker.Worker", "--cores", 1, "--memory", "1g", "--webui-port", free_port(), "--work-dir", sea.folder / f"work{number}", master)
    wait_until(lambda: state().get("aliveworkers") == 2, "both workers have joined", 300)
    return master, state, env


def test_spark_finds_a_planted_regression_and_gets_duckdbs_numbers(sea, cluster):
    master, state, env = cluster
    folder = data_sets.simulate_fleet(sea, HOSTS, SLOW_HOSTS)
    others = [STORED / f"format1-{name}.seadb" for name in ("heap", "kernel", "loss")]
    for path in [*others, write(sea, "samples.seadb", random_work(1)[0]).name]:
        copy = copy_as(path, sea.folder / "other.seadb", host="007", start_wall_ns=FIRST_DAY_NS)
        sea.seactl("export", copy, "-f", "parquet", "-o", folder)
    large = copy_as(sea.record("basic", "trees", 300_000).name, sea.folder / "large.seadb", host="007", start_wall_ns=FIRST_DAY_NS)
    sea.seactl("export", large, "-f", "parquet", "-o", folder)
    # This reads every encoding, over many pages.
    (sea.folder / "sums.sql").write_text("""SELECT name, count(parent_id) AS children, sum(dur) AS dur, sum(ts % 1009) AS ts,
        sum(parent_id % 1009) AS parents, max(depth) AS depth, sum(extract(minute FROM time)) AS minutes FROM slice GROUP BY 1 ORDER BY 1""")

    names = [path.stem for path in EXAMPLES.glob("*.sql")] + [sea.folder / "sums"]
    expected = dict(zip(names, run_examples(folder, *names)))
    found = dict(zip(names, run_examples(folder, *names, options=["--spark", master], env=env, cwd=sea.folder)))
    data_sets.assert_regression_is_found(found["regression_between_days"], SLOW_HOSTS)
    assert len({row["host"] for row in found["p99"]}) == HOSTS + 1
    for name in names:
        assert expected[name] and found[name] == expected[name], name
    assert [application["cores"] for application in state()["completedapps"]] == [2]
    assert all(list(sea.folder.glob(f"work{number}/app-*")) for number in range(2))
