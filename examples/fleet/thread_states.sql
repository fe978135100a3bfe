-- How the time of each name splits between running, waiting for a CPU and sleeping. Record with --kernel. This is the
-- join that a session's table slice_state stands for; narrow it to a name or a day, as it is costly.
SELECT s.name, t.state, sum(least(s.ts + s.dur, t.ts + t.dur) - greatest(s.ts, t.ts)) AS ns
FROM slice s JOIN thread_state t
     ON t.session_id = s.session_id AND t.utid = s.utid AND t.ts < s.ts + s.dur AND t.ts + t.dur > s.ts
WHERE s.kind = 'task'
GROUP BY s.name, t.state
ORDER BY s.name, t.state
