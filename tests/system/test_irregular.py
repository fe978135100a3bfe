"""The daemon has a quick way for the commonest records and a general one. Both must store what the program did."""

from harness import wait_until

SLICES = """SELECT s.name, s.depth, p.name, s.incomplete FROM slice s LEFT JOIN slice p ON p.id = s.parent_id
            ORDER BY s.id"""
ARGS = "SELECT s.name, a.value FROM arg a JOIN slice s ON s.id = a.event_id ORDER BY 1, 2"
TIMES = "SELECT ts, dur FROM slice UNION ALL SELECT ts, NULL FROM instant UNION ALL SELECT ts, value FROM counter"


def replay(calls):
    slices, args, stack = [], [], []
    for kind, _, number in calls:
        if kind == "begin":
            slices.append((number, len(stack), stack[-1] if stack else None, None))
            stack.append(number)
        elif kind == "end":
            stack.pop()
        elif kind == "arg":
            args.append((stack[-1], number))
    return slices, sorted(args)


def test_a_jumble_of_events_is_stored_call_for_call(sea, daemon):
    plain = sea.start("plain")
    folding = sea.start("folding", "--max-depth=100")  # folds nothing here, but takes the general way
    filtered = sea.start("filtered", "--domain=test")
    lines = sea.launch("irregular", "jumble", 100_000).finish().splitlines()
    calls = [(kind, domain, int(number)) for kind, domain, number in map(str.split, lines)]
    slices, args = replay(calls)

    for session, domains in (plain, {"test", "aside"}), (folding, {"test", "aside"}), (filtered, {"test"}):
        wanted = [call for call in calls if call[1] in domains]
        assert session.stop().value("SELECT stored FROM ledger") == len(wanted)
        assert session.rows(SLICES) == slices
        assert sorted(session.rows(ARGS)) == args
        assert session.column("SELECT domain FROM instant ORDER BY id") == [d for k, d, _ in wanted if k == "marker"]
        samples = [(domain, number) for kind, domain, number in wanted if kind == "counter"]
        assert sorted(session.rows("SELECT domain, value FROM counter")) == sorted(samples)
    assert sorted(plain.rows(TIMES), key=str) == sorted(folding.rows(TIMES), key=str)


def test_an_argument_has_its_own_time_where_its_task_is_left_out(sea, daemon):
    plain, filtered = sea.start("plain"), sea.start("filtered", "--domain=aside")
    times = [int(line) for line in sea.launch("irregular", "late_argument").finish().splitlines()]
    assert plain.stop().rows(ARGS) == [("task", 7)] * 3
    stored = filtered.stop().column("SELECT ts FROM instant ORDER BY ts")
    assert [ts > before - 1_000_000 for ts, before in zip(stored, times, strict=True)] == [True] * 3


def test_arguments_keep_their_order_across_a_commit(sea, daemon):
    session = sea.start()
    program = sea.launch("irregular", "argument_from_within").reach("within")
    wait_until(lambda: session.value("SELECT count(*) FROM slice") == 2, "both tasks are stored")
    program.finish()
    assert session.stop().column("SELECT value FROM arg") == ["first", "second", "third"]
