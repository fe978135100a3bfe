-- The bytes that the fleet allocated under each call stack, as folded stacks. Record with --heap --stacks.
WITH weights AS (
    SELECT stack_hash, sum(bytes) AS bytes FROM heap WHERE bytes > 0 GROUP BY stack_hash
)
SELECT path, bytes
FROM weights JOIN (SELECT DISTINCT stack_hash, path FROM stack_path) paths USING (stack_hash)
ORDER BY path
