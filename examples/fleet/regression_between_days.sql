-- The names that take at least a fifth longer on a host on the last day than on the first. For other days, write
-- them in place of min() and max(), as DATE '2027-01-05'.
WITH days AS (
    SELECT min(date) AS old_day, max(date) AS new_day FROM slice_minute
), means AS (
    SELECT host, name, date, sum(count) AS slices, sum(total_ns) / sum(count) AS mean_ns
    FROM slice_minute, days
    WHERE date IN (old_day, new_day)
    GROUP BY host, name, date
)
SELECT later.host, later.name,
       CAST(floor(earlier.mean_ns) AS BIGINT) AS old_mean_ns,
       CAST(floor(later.mean_ns) AS BIGINT) AS new_mean_ns,
       CAST(floor(later.slices * (later.mean_ns - earlier.mean_ns)) AS BIGINT) AS added_ns
FROM means earlier JOIN means later ON later.host = earlier.host AND later.name = earlier.name AND later.date > earlier.date
WHERE later.mean_ns >= 1.2 * earlier.mean_ns AND least(earlier.slices, later.slices) >= 30
ORDER BY added_ns DESC, later.host, later.name
