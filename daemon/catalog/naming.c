#include "daemon/catalog/naming.h"

#include "base/memory.h"
#include "base/text.h"
#include "daemon/catalog/catalog.h"
#include "daemon/os/os.h"
#include "daemon/session/snapshots.h"
#include "storage/format/schema.h"

#include <ctype.h>
#include <time.h>
#include <utlist.h>

enum { MAX_NAME_BYTES = 100, MAX_STEM_BYTES = 76 };

int sea_check_session_name(const char *name, struct sea_error *error)
{
    size_t length = strlen(name);
    bool is_valid = length && length <= MAX_NAME_BYTES && (isalnum((unsigned char)*name) || *name == '_');
    for (const char *letter = name; is_valid && *letter; letter++)
        is_valid = isalnum((unsigned char)*letter) || strchr("._-+@:", *letter);
    if (!is_valid)
        return sea_fail(error,
                        "'%.120s' cannot name a session; use up to %d letters, digits and . _ - + @ :, and start with "
                        "a letter or digit",
                        name, MAX_NAME_BYTES);
    if (sea_has_suffix(name, SEA_FILE_EXTENSION))
        return sea_fail(error, "'%s' looks like a file; give the session's name, without " SEA_FILE_EXTENSION, name);
    return sea_os_check_file_name(name, error);
}

bool sea_name_is_taken(const struct sea_daemon *daemon, const char *name)
{
    const struct sea_session *session;
    const struct sea_saving *saving;
    DL_FOREACH(daemon->sessions, session) {
        if (sea_os_is_same_file_name(session->name, name))
            return true;
        DL_FOREACH(session->savings, saving)
            if (sea_os_is_same_file_name(saving->name, name))
                return true;
    }
    for (const Sea__Ctl__Session *each = NULL; (each = sea_catalog_next(daemon->catalog, each));)
        if (sea_os_is_same_file_name(each->name, name))
            return true;
    return false;
}

char *sea_dated_name(const struct sea_daemon *daemon, const char *stem)
{
    char date[32];
    strftime(date, sizeof(date), "%Y%m%d-%H%M%S", localtime_r(&(time_t){ time(NULL) }, &(struct tm){ 0 }));
    char *name = sea_asprintf("%.*s-%s", MAX_STEM_BYTES, stem, date);
    for (int number = 2; sea_name_is_taken(daemon, name); number++) {
        free(name);
        name = sea_asprintf("%.*s-%s-%d", MAX_STEM_BYTES, stem, date, number);
    }
    return name;
}
