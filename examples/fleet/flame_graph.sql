-- The fleet's CPU time under each call stack. With --folded, it is a file for speedscope or flamegraph.pl.
WITH weights AS (
    SELECT stack_hash, sum(weight) AS ns FROM sample GROUP BY stack_hash
)
SELECT coalesce(path, '?') AS path, ns
FROM weights LEFT JOIN (SELECT DISTINCT stack_hash, path FROM stack_path) paths USING (stack_hash)
ORDER BY path
