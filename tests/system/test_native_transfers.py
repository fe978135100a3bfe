"""The calls that begin or end a region together with its message."""

import pytest

MESSAGES = 900  # several blocks of a ring


@pytest.mark.parametrize("measures_cpu", [0, 1])
def test_the_combined_calls_store_what_the_separate_ones_do(sea, measures_cpu):
    sea.run(sea.program("native_transfers"), "5", str(measures_cpu))
    session = sea.record("native_transfers", MESSAGES, measures_cpu)

    for table, nesting in ("slice", "depth"), ("instant", "scope"):
        joined, apart = (
            session.rows(f"""SELECT name, {nesting}, key, iif(key = 'message', value / 2, value) FROM {table} e
                LEFT JOIN arg ON event_id = e.id AND key != 'cpu_ns' WHERE domain = '{domain}' ORDER BY e.id, key""")
            for domain in ("joined", "apart")
        )
        assert joined == apart and len(joined) > MESSAGES
    assert session.value("SELECT count(*) FROM slice WHERE domain = 'joined' AND incomplete IS NULL") == 2 * MESSAGES
    assert session.value("SELECT count(*) > 0 FROM slice JOIN arg ON event_id = id WHERE domain = 'joined' AND key = 'cpu_ns'") == measures_cpu
    assert session.value("""SELECT count(*) FROM flow f JOIN instant i ON i.id = f.from_id JOIN slice s ON s.id = f.to_id
        WHERE i.domain = 'joined' AND s.name = 'receive' AND i.ts <= s.ts""") == MESSAGES
