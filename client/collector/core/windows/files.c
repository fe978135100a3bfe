/* Where code lies, and the one file that the collector reads. The memory manager is asked and not the loader: a thread
 * that holds the loader's lock may be waiting for ours. */
#include "client/collector/core/os.h"
#include "client/collector/core/wide_text.h"
#include "proto/windows/pipe.h"

#include <errno.h>
#include <psapi.h>
#include <wchar.h>

enum {
    PATH_CHARS = 4096,
    EXECUTABLE = PAGE_EXECUTE | PAGE_EXECUTE_READ | PAGE_EXECUTE_READWRITE | PAGE_EXECUTE_WRITECOPY,
};

/* Turns \Device\HarddiskVolume3\x into C:\x, and \Device\Mup\server\x into \\server\x, in place. */
static const wchar_t *as_users_write_it(wchar_t *path)
{
    static const wchar_t network[] = L"\\Device\\Mup\\";
    const size_t network_length = wcslen(network);
    if (wcsncmp(path, network, network_length) == 0) {
        path[network_length - 2] = L'\\';
        return path + network_length - 2;
    }
    wchar_t drive[] = L"A:", device[MAX_PATH];
    for (DWORD drives = GetLogicalDrives(); drives; drives >>= 1, drive[0]++) {
        size_t length = drives & 1 && QueryDosDeviceW(drive, device, MAX_PATH) ? wcslen(device) : 0;
        if (length >= 2 && wcsncmp(path, device, length) == 0 && path[length] == L'\\')
            return wmemcpy(path + length - 2, drive, 2);
    }
    return path;
}

static const char *path_of_image(void *base)
{
    /* The process lock guards them, and a thread's stack may be small. */
    static wchar_t path[PATH_CHARS];
    static struct sea_narrow_text narrow;
    if (!GetMappedFileNameW(GetCurrentProcess(), base, path, PATH_CHARS - 1))
        return "";
    return sea_narrow(&narrow, as_users_write_it(path), 0);
}

/* The offset is from the image's base, as Windows' debuggers give it. */
void sea_os_each_code_mapping(void (*visit)(const struct sea_mapping *mapping))
{
    MEMORY_BASIC_INFORMATION pages;
    for (uintptr_t at = 0; VirtualQuery((void *)at, &pages, sizeof(pages)) && at + pages.RegionSize > at;
         at += pages.RegionSize) {
        if (pages.State == MEM_COMMIT && (pages.Protect & EXECUTABLE))
            visit(&(struct sea_mapping){ at, at + pages.RegionSize, at - (uintptr_t)pages.AllocationBase,
                                         pages.Type == MEM_IMAGE ? path_of_image(pages.AllocationBase) : "" });
    }
}

/* The daemon takes no files here: a module is known by its definition alone. */
int sea_os_open_module(const char *path)
{
    (void)path;
    return -ENOTSUP;
}

char *sea_os_load_named_file(const char *variable, size_t capacity)
{
    wchar_t name[MAX_PATH], path[PATH_CHARS];
    if (!MultiByteToWideChar(CP_UTF8, 0, variable, -1, name, MAX_PATH) ||
        GetEnvironmentVariableW(name, path, PATH_CHARS) - 1 >= PATH_CHARS - 1)
        return NULL;
    DWORD error_mode;
    SetThreadErrorMode(SEM_FAILCRITICALERRORS, &error_mode); /* an empty drive would bring up a dialog */
    HANDLE file = CreateFileW(path, GENERIC_READ, FILE_SHARE_READ | FILE_SHARE_WRITE | FILE_SHARE_DELETE, NULL,
                              OPEN_EXISTING, 0, NULL);
    SetThreadErrorMode(error_mode, NULL);
    if (file == INVALID_HANDLE_VALUE)
        return NULL;
    char *text = sea_os_allocate(capacity + 1);
    if (text && !ReadFile(file, text, (DWORD)capacity, &(DWORD){ 0 }, NULL))
        sea_os_debug(variable, EIO);
    CloseHandle(file);
    return text;
}
