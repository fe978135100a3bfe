#include "daemon/catalog/quota.h"

#include "base/units.h"
#include "daemon/catalog/catalog.h"
#include "proto/storage_policy.h"

#include <utlist.h>

bool sea_quota_is_used_up(const struct sea_session *session, uint64_t more_bytes)
{
    const struct sea_daemon *daemon = session->daemon;
    if (!session->has_quota)
        return false;
    uint32_t owner = session->sink.filter.owner;
    uint64_t bytes = more_bytes + sea_catalog_bytes_of(daemon->catalog, owner);
    const struct sea_session *each;
    DL_FOREACH(daemon->sessions, each)
        if (each->sink.filter.owner == owner)
            bytes += each->size_bytes;
    return bytes >= daemon->config.user_disk_bytes;
}

int sea_quota_admit(const struct sea_session *session, struct sea_error *error)
{
    const struct sea_config *config = &session->daemon->config;
    uint64_t running = 0;
    const struct sea_session *each;
    DL_FOREACH(session->daemon->sessions, each)
        running += each->sink.filter.owner == session->sink.filter.owner;
    if (session->buffer_bytes < SEA_MIN_BUFFER_BYTES || session->buffer_bytes > SEA_MAX_BUFFER_BYTES)
        return sea_fail(error, "--buffer-size must be from %s to %s", sea_size_text(SEA_MIN_BUFFER_BYTES).text,
                        sea_size_text(SEA_MAX_BUFFER_BYTES).text);
    if (sea_policy_fault(session->options))
        return sea_fail(error, "%s", sea_policy_fault(session->options));
    if (session->has_quota && running >= config->user_sessions)
        return sea_fail(error, "you may have %llu sessions recording at once; stop one first",
                        (unsigned long long)config->user_sessions);
    if (sea_quota_is_used_up(session, 0))
        return sea_fail(error, "your sessions fill your quota of %s; remove some with 'seactl rm'",
                        sea_size_text(config->user_disk_bytes).text);
    if (sea_quota_is_used_up(session, session->policy.ring_bytes))
        return sea_fail(error,
                        "a ring of %s does not fit in your quota of %s; give a smaller --ring, or remove sessions "
                        "with 'seactl rm'",
                        sea_size_text(session->policy.ring_bytes).text, sea_size_text(config->user_disk_bytes).text);
    return 0;
}
