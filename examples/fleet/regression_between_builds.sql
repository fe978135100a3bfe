-- Each name's mean duration in two builds, over all hosts. Here a build is a session's name, as after
-- `seactl start build-41`; the columns unit and process can tell builds apart in the same way.
WITH means AS (
    SELECT session, name, sum(count) AS slices, sum(total_ns) / sum(count) AS mean_ns
    FROM slice_minute
    WHERE session IN ('build-41', 'build-42')
    GROUP BY session, name
)
SELECT later.name,
       CAST(floor(earlier.mean_ns) AS BIGINT) AS old_mean_ns,
       CAST(floor(later.mean_ns) AS BIGINT) AS new_mean_ns,
       CAST(floor(later.slices * (later.mean_ns - earlier.mean_ns)) AS BIGINT) AS added_ns
FROM means earlier JOIN means later ON later.name = earlier.name
WHERE earlier.session = 'build-41' AND later.session = 'build-42'
ORDER BY added_ns DESC, later.name
