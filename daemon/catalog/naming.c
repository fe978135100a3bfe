#include "daemon/catalog/naming.h"

#include "base/text.h"
#include "daemon/os/os.h"
#include "storage/format/schema.h"

#include <ctype.h>
#include <string.h>

enum { MAX_NAME_BYTES = 100 };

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
