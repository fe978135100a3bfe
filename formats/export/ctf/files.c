#include "formats/export/ctf/files.h"

#include <errno.h>
#include <sys/stat.h>

#define MAGIC 0xc1fc1fc1U
enum { LONGEST_PREAMBLE = 4096 };

bool sea_is_ctf_file(const char *folder, const char *name)
{
    char *path = sea_asprintf("%s/%s", folder, name), start[LONGEST_PREAMBLE] = "";
    struct stat status;
    FILE *file = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "rb") : NULL;
    free(path);
    if (!file)
        return false;
    start[fread(start, 1, sizeof(start) - 1, file)] = '\0';
    fclose(file);
    if (strcmp(name, "metadata") == 0)
        return strstr(start, "tracer_name = \"seatrace\"");
    uint32_t magic;
    memcpy(&magic, start, sizeof(magic));
    return magic == MAGIC && strncmp(name, "seatrace-", strlen("seatrace-")) == 0;
}

/* A file is open only for the moment, as there may be more CPUs than a process has descriptors. */
void sea_ctf_append_to(struct sea_ctf_files *files, const char *name, char **bytes)
{
    char *path = sea_asprintf("%s/%s", files->folder, name);
    FILE *file = fopen(path, "ab");
    if (file)
        setvbuf(file, NULL, _IONBF, 0);
    if (!file || fwrite(*bytes, 1, arrlenu(*bytes), file) != arrlenu(*bytes))
        files->failure = errno;
    if (file && fclose(file) != 0)
        files->failure = errno;
    free(path);
    sea_array_clear(*bytes);
}

static size_t header_bytes(size_t index)
{
    return index >= SEA_CTF_FIRST_CPU_STREAM ? sizeof(struct sea_ctf_packet) : offsetof(struct sea_ctf_packet, cpu);
}

static void end_packet(struct sea_ctf_files *files, size_t index)
{
    struct sea_ctf_stream *stream = &files->streams[index];
    uint64_t bits = 8 * arrlenu(stream->packet);
    if (!bits)
        return;
    struct sea_ctf_packet header = { MAGIC,
                                     index >= SEA_CTF_FIRST_CPU_STREAM ? SEA_CTF_CPU : SEA_CTF_PROGRAMS,
                                     index,
                                     (uint64_t)stream->first_ts,
                                     (uint64_t)stream->last_ts,
                                     bits,
                                     bits,
                                     (uint32_t)(index - SEA_CTF_FIRST_CPU_STREAM) };
    memcpy(stream->packet, &header, header_bytes(index));
    char name[32];
    snprintf(name, sizeof(name), "seatrace-cpu%u", header.cpu);
    sea_ctf_append_to(files,
                      index == SEA_CTF_EVENT_STREAM  ? "seatrace-events"
                      : index == SEA_CTF_FACT_STREAM ? "seatrace-facts"
                                                     : name,
                      &stream->packet);
}

void sea_ctf_begin_packet(struct sea_ctf_files *files, size_t index, int64_t ts)
{
    end_packet(files, index);
    arrsetlen(files->streams[index].packet, header_bytes(index));
    files->streams[index].first_ts = ts;
}

size_t sea_ctf_stream_of_cpu(struct sea_ctf_files *files, uint16_t cpu)
{
    while (arrlenu(files->streams) <= SEA_CTF_FIRST_CPU_STREAM + (size_t)cpu)
        arrput(files->streams, (struct sea_ctf_stream){ 0 });
    return SEA_CTF_FIRST_CPU_STREAM + (size_t)cpu;
}

bool sea_ctf_close_streams(struct sea_ctf_files *files)
{
    bool has_kernel = false;
    for (size_t i = 0; i < arrlenu(files->streams); i++) {
        has_kernel |= i >= SEA_CTF_FIRST_CPU_STREAM && files->streams[i].packet;
        end_packet(files, i);
        arrfree(files->streams[i].packet);
    }
    arrfree(files->streams);
    return has_kernel;
}
