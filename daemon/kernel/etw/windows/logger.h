/* logger.h: a real-time system logger of our own. With providers.c, it has all the daemon's calls to ETW. */
#pragma once

#include "daemon/kernel/etw/choice.h"
#include "daemon/kernel/etw/inbox.h"

struct sea_logger;

/* The clock of every logger's events. Its nanoseconds are those of sea_now_ns(). */
struct sea_etw_clock sea_logger_clock(void);

/* Blocks. From here on, a thread of its own puts events in the inbox. The caller frees `*out`, also after a failure. */
int sea_logger_start(const struct sea_etw_choice *choice, uint64_t bytes_per_cpu, struct sea_inbox *inbox,
                     struct sea_logger **out, struct sea_error *error);

/* Since the start. They wrap. */
struct sea_logger_losses {
    uint32_t events, buffers;
};
/* False, with nothing changed, once it gives no more events: anyone with the right may stop any logger. */
bool sea_logger_count(const struct sea_logger *logger, struct sea_logger_losses *losses);

/* Blocks until its last event is in the inbox, which must be read meanwhile. False if some may be missing. */
bool sea_logger_stop(struct sea_logger *logger, struct sea_logger_losses *losses);
/* Blocks. Shuts the inbox, and stops the logger if it still runs. Accepts NULL. */
void sea_logger_free(struct sea_logger *logger);

/* For logger.c. The provider's GUID, however it was named. */
int sea_logger_identify(const struct sea_etw_provider *provider, struct sea_etw_guid *guid, struct sea_error *error);
