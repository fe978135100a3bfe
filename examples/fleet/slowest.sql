-- The ten slowest instances of `decode` in the fleet. Run `command` on the host, and add `place` to the page's address.
-- The session's name is quoted for the shell: chr(39) is ' and chr(92) a backslash, which the engines spell differently.
SELECT host, date, process, dur AS dur_ns,
       concat('seactl view -- ', chr(39),
              replace(session, chr(39), concat(chr(39), chr(92), chr(39), chr(39))), chr(39)) AS command,
       concat('#selected=', id) AS place
FROM slice
WHERE name = 'decode' AND incomplete IS NULL
ORDER BY dur DESC, host, session_id, id
LIMIT 10
