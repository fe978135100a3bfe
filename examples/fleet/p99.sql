-- The 99th percentile of each name's duration on each host, from the merged histograms. It is within 1/16 of the true one.
WITH buckets AS (
    SELECT name, host, bucket_ns, sum(count) AS slices, sum(total_ns) AS total_ns
    FROM slice_minute
    GROUP BY name, host, bucket_ns
), ranked AS (
    SELECT *,
           sum(slices) OVER (PARTITION BY name, host ORDER BY bucket_ns) AS up_to_here,
           sum(slices) OVER (PARTITION BY name, host) AS all_slices
    FROM buckets
)
SELECT name, host, all_slices AS slices, CAST(floor(min(total_ns / slices)) AS BIGINT) AS p99_ns
FROM ranked
WHERE 100 * up_to_here >= 99 * all_slices
GROUP BY name, host, all_slices
ORDER BY p99_ns DESC, name, host
