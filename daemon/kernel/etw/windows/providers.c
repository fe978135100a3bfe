/* From a provider's name to its GUID. */
#include "daemon/kernel/etw/windows/logger.h"

#include "base/memory.h"

#include <windows.h>

#include <bcrypt.h>
#include <tdh.h>

enum { NAME_CHARS = 1024, SHA1_BYTES = 20 };

/* As .NET's EventSource and TraceLogging's providers do: SHA-1 of a fixed prefix and the name in capitals, in
 * big-endian UTF-16. */
static bool hash_name(const wchar_t *name, struct sea_etw_guid *guid)
{
    struct {
        uint8_t prefix[16];
        wchar_t name[NAME_CHARS];
    } input = { { 0x48, 0x2c, 0x2d, 0xb2, 0xc3, 0x90, 0x47, 0xc8, 0x87, 0xf8, 0x1a, 0x15, 0xbf, 0xc1, 0x30, 0xfb } };
    int length = LCMapStringEx(LOCALE_NAME_INVARIANT, LCMAP_UPPERCASE, name, (int)wcslen(name), input.name, NAME_CHARS,
                               NULL, NULL, 0);
    for (int i = 0; i < length; i++)
        input.name[i] = __builtin_bswap16(input.name[i]);

    BCRYPT_ALG_HANDLE sha1;
    if (!length || !BCRYPT_SUCCESS(BCryptOpenAlgorithmProvider(&sha1, BCRYPT_SHA1_ALGORITHM, NULL, 0)))
        return false;
    uint8_t hash[SHA1_BYTES] = { 0 };
    NTSTATUS status = BCryptHash(sha1, NULL, 0, (uint8_t *)&input,
                                 (ULONG)(sizeof(input.prefix) + (size_t)length * sizeof(wchar_t)), hash, sizeof(hash));
    BCryptCloseAlgorithmProvider(sha1, 0);
    hash[7] = (uint8_t)((hash[7] & 0x0f) | 0x50);
    memcpy(guid, hash, sizeof(*guid));
    return BCRYPT_SUCCESS(status);
}

static bool find_registered(const wchar_t *name, struct sea_etw_guid *guid)
{
    PROVIDER_ENUMERATION_INFO *list = NULL;
    ULONG bytes = 0, status;
    while ((status = TdhEnumerateProviders(list, &bytes)) == ERROR_INSUFFICIENT_BUFFER) /* it may grow meanwhile */
        list = sea_realloc(list, bytes);
    bool is_found = false;
    for (ULONG i = 0; !is_found && status == ERROR_SUCCESS && list && i < list->NumberOfProviders; i++) {
        const TRACE_PROVIDER_INFO *provider = list->TraceProviderInfoArray + i;
        const wchar_t *its_name = (const wchar_t *)((const char *)list + provider->ProviderNameOffset);
        is_found = CompareStringOrdinal(name, -1, its_name, -1, TRUE) == CSTR_EQUAL;
        memcpy(guid, &provider->ProviderGuid, sizeof(*guid));
    }
    free(list);
    return is_found;
}

int sea_logger_identify(const struct sea_etw_provider *provider, struct sea_etw_guid *guid, struct sea_error *error)
{
    wchar_t name[NAME_CHARS] = L"";
    MultiByteToWideChar(CP_UTF8, 0, provider->name, -1, name, NAME_CHARS - 1);
    *guid = provider->guid;
    if (provider->known_by == SEA_BY_HASHED_NAME && !hash_name(name, guid))
        return sea_fail(error, "cannot work out the GUID of the provider %s; give that instead", provider->name);
    if (provider->known_by == SEA_BY_REGISTERED_NAME && !find_registered(name, guid))
        return sea_fail(error,
                        "no provider '%s' is registered; 'logman query providers' lists those that are; for one of "
                        "TraceLogging or EventSource write '*%s', or give its GUID",
                        provider->name, provider->name);
    return 0;
}
