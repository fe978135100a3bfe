"""The joins that a user of Perfetto writes first, for sessions of tests/tools/write_requests.c. Each gives one row."""

OVERLAPS = "t.ts < s.ts + s.dur AND s.ts < t.ts + t.dur"
SHARED_NS = "sum(min(s.ts + s.dur, t.ts + t.dur) - max(s.ts, t.ts))"

JOINS = {
    "thread and process": """SELECT count(*), sum(s.dur * t.tid + p.pid) FROM slice s JOIN track k ON k.id = s.track_id
        JOIN thread t ON t.utid = k.utid JOIN process p ON p.upid = t.upid""",
    "children": "SELECT count(*), count(c.id), sum(c.dur) FROM slice p LEFT JOIN slice c ON c.parent_id = p.id",
    "equal arguments": """SELECT count(*), sum(t.ts - s.ts) FROM slice s JOIN arg a ON a.event_id = s.id
        JOIN arg b ON b.value = a.value AND b.key = a.key JOIN slice t ON t.id = b.event_id
        WHERE a.key = 'number' AND s.name = 'request' AND t.name = 'reply'""",
    "flows": "SELECT count(*), sum(b.ts - a.ts) FROM flow JOIN slice a ON a.id = from_id JOIN slice b ON b.id = to_id",
    "descendants": """SELECT count(*), sum(d.dur) FROM slice a JOIN slice d ON d.track_id = a.track_id
        AND d.ts >= a.ts AND d.ts + d.dur <= a.ts + a.dur AND d.depth > a.depth""",
    "overlaps with other threads": f"""SELECT count(*), {SHARED_NS} FROM slice s JOIN slice t ON {OVERLAPS}
        WHERE s.name = 'request' AND t.name = 'reply' AND s.utid != t.utid""",
    "thread states": f"""SELECT count(*), {SHARED_NS} FROM slice s JOIN thread_state t
        ON t.utid = s.utid AND {OVERLAPS} WHERE t.state = 'running'""",
    "samples": """SELECT count(*), sum(m.weight * length(y.name)) FROM slice s
        JOIN sample m ON m.utid = s.utid AND m.ts BETWEEN s.ts AND s.ts + s.dur
        JOIN stack k ON k.id = m.stack_id AND k.depth = 0 JOIN symbol y ON y.id = k.symbol_id""",
    "a counter's value": """SELECT count(*), sum((SELECT value FROM counter c WHERE c.name = 'queue' AND c.ts <= s.ts
        ORDER BY c.ts DESC LIMIT 1)) FROM slice s""",
    "the next slice": """SELECT count(*), sum((SELECT min(n.ts) FROM slice n WHERE n.utid = s.utid AND n.ts > s.ts) - s.ts)
        FROM slice s""",
}
