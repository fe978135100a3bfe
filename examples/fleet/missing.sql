-- What the other queries cannot see: the events that each host lost on each day, and why.
SELECT date, host, reason, coalesce(sum(events), 0) AS events, count(*) - count(events) AS gaps_of_unknown_size
FROM loss
GROUP BY date, host, reason
ORDER BY date, host, reason
