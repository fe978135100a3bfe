/* The bytes within gzip, zlib, zip, zstd and UTF-16. */
#include "formats/import/input.h"

#include "base/buffer.h"
#include "storage/format/utf16.h"

#define ZLIB_CONST
#include <zlib.h>
#include <zstd.h>

#define CUT_SHORT "the compressed data is cut short"
#define DAMAGED "the compressed data is damaged"
#define ZIP_MAGIC "PK\3\4"

enum { ZLIB_OR_GZIP = MAX_WBITS + 32, ZIP_HEADER_BYTES = 30, ZIP_HAS_TRAILER = 8 };

struct sea_unpacker {
    struct sea_input *packed;
    bool (*unpack)(struct sea_unpacker *unpacker, char **out, const char **damage);
    z_stream zlib;
    ZSTD_DStream *zstd;
    bool is_inside; /* a zstd frame, or a file of a zip archive */
    char mark[2];
    struct {
        uint64_t stored_bytes; /* that are left, if it is not compressed */
        uint32_t crc, wanted_crc;
        bool is_stored, is_wanted, has_trailer;
        unsigned wanted_files;
    } zip;
};

/* False at the end of a stream. */
static bool inflate_block(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    struct sea_bytes in = sea_input_peek(unpacker->packed, 1);
    z_stream *zlib = &unpacker->zlib;
    zlib->next_in = in.at;
    zlib->avail_in = (uInt)in.size;
    zlib->next_out = sea_append_begin(out, zlib->avail_out = SEA_BLOCK_BYTES);
    int status = inflate(zlib, Z_NO_FLUSH);
    sea_append_end(out, zlib->next_out);
    sea_input_skip(unpacker->packed, in.size - zlib->avail_in);
    if (status != Z_OK && status != Z_STREAM_END)
        *damage = status == Z_BUF_ERROR ? CUT_SHORT : DAMAGED;
    return status == Z_OK;
}

static bool is_next(struct sea_input *input, const char *magic)
{
    struct sea_bytes next = sea_input_peek(input, strlen(magic));
    return next.size >= strlen(magic) && memcmp(next.at, magic, strlen(magic)) == 0;
}

static bool unpack_gzip(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    return inflate_block(unpacker, out, damage) ||
           (!*damage && is_next(unpacker->packed, "\x1f\x8b") && inflateReset(&unpacker->zlib) == Z_OK);
}

static bool unpack_zstd(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    struct sea_bytes packed = sea_input_peek(unpacker->packed, 1);
    if (!packed.size && !unpacker->is_inside)
        return false;
    ZSTD_inBuffer from = { packed.at, packed.size };
    ZSTD_outBuffer to = { sea_append_begin(out, SEA_BLOCK_BYTES), SEA_BLOCK_BYTES };
    size_t status = ZSTD_decompressStream(unpacker->zstd, &to, &from);
    sea_append_end(out, (uint8_t *)to.dst + to.pos);
    sea_input_skip(unpacker->packed, from.pos);
    unpacker->is_inside = status != 0;
    *damage = ZSTD_isError(status) ? DAMAGED : status && !from.pos && !to.pos ? CUT_SHORT : NULL;
    return !*damage;
}

/* Folders are passed over, and what macOS adds to an archive. Returns a fault, or NULL. */
static const char *enter_zip_file(struct sea_unpacker *unpacker)
{
    uint8_t header[ZIP_HEADER_BYTES] = { 0 };
    sea_input_read(unpacker->packed, header, sizeof(header));
    uint64_t flags = sea_number_at(header + 6, 2), method = sea_number_at(header + 8, 2);
    size_t name_bytes = sea_number_at(header + 26, 2);
    struct sea_bytes name = sea_input_peek(unpacker->packed, name_bytes);
    if (!name_bytes || name.size < name_bytes)
        return CUT_SHORT;
    unpacker->zip.is_wanted = name.at[name_bytes - 1] != '/' && !is_next(unpacker->packed, "__MACOSX/");
    unpacker->zip.is_stored = method == 0;
    unpacker->zip.has_trailer = flags & ZIP_HAS_TRAILER;
    unpacker->zip.wanted_crc = (uint32_t)sea_number_at(header + 14, 4);
    unpacker->zip.stored_bytes = sea_number_at(header + 18, 4);
    unpacker->zip.crc = 0;
    unpacker->is_inside = true;
    sea_input_skip(unpacker->packed, name_bytes + sea_number_at(header + 28, 2));
    inflateReset(&unpacker->zlib);
    if ((unpacker->zip.wanted_files += unpacker->zip.is_wanted) > 1)
        return "the zip archive has more than one file; unpack it first";
    bool has_size = !unpacker->zip.has_trailer && unpacker->zip.stored_bytes != UINT32_MAX;
    bool is_readable =
        !(flags & 1) && (method == Z_DEFLATED || (method == 0 && (has_size || !unpacker->zip.is_wanted)));
    return is_readable ? NULL : "the zip archive is encrypted or packed in an unusual way; unpack it first";
}

static const char *leave_zip_file(struct sea_unpacker *unpacker)
{
    unpacker->is_inside = false;
    if (unpacker->zip.has_trailer) {
        sea_input_skip(unpacker->packed, is_next(unpacker->packed, "PK\7\10") ? 4 : 0);
        sea_input_read(unpacker->packed, &unpacker->zip.wanted_crc, sizeof(unpacker->zip.wanted_crc));
        sea_input_skip(unpacker->packed, 8); /* two sizes, of 4 or 8 bytes each */
        if (!is_next(unpacker->packed, ZIP_MAGIC))
            sea_input_skip(unpacker->packed, 8);
    }
    return unpacker->zip.crc == unpacker->zip.wanted_crc ? NULL : DAMAGED;
}

static bool unpack_zip(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    if (!unpacker->is_inside)
        return is_next(unpacker->packed, ZIP_MAGIC) && !(*damage = enter_zip_file(unpacker));
    size_t start = arrlenu(*out);
    bool goes_on;
    if (unpacker->zip.is_stored) {
        size_t wanted = SEA_MIN(unpacker->zip.stored_bytes, SEA_BLOCK_BYTES);
        uint8_t *room = sea_append_begin(out, SEA_BLOCK_BYTES);
        sea_append_end(out, room + sea_input_read(unpacker->packed, room, wanted));
        *damage = arrlenu(*out) - start < wanted ? CUT_SHORT : NULL;
        goes_on = unpacker->zip.stored_bytes -= wanted;
    } else {
        goes_on = inflate_block(unpacker, out, damage);
    }
    unpacker->zip.crc = (uint32_t)crc32(unpacker->zip.crc, (Bytef *)*out + start, (uInt)(arrlenu(*out) - start));
    if (!unpacker->zip.is_wanted)
        arrsetlen(*out, start);
    return !*damage && (goes_on || !(*damage = leave_zip_file(unpacker)));
}

static bool unpack_utf16(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    struct sea_bytes in = sea_input_peek(unpacker->packed, 4);
    if (in.size < 2) {
        *damage = in.size ? "the last character is cut short" : NULL;
        return false;
    }
    size_t taken = in.size & ~(size_t)1;
    if (taken > 2 && (in.at[taken - (*unpacker->mark == '\xff' ? 1 : 2)] & 0xfc) == 0xd8)
        taken -= 2; /* the first half of a surrogate pair waits for the second */
    char *marked = NULL;
    sea_append(&marked, unpacker->mark, sizeof(unpacker->mark));
    sea_append(&marked, in.at, taken);
    size_t bytes = arrlenu(marked);
    char *text = sea_from_utf16(marked, &bytes);
    sea_append(out, text, bytes);
    free(text);
    arrfree(marked);
    sea_input_skip(unpacker->packed, taken);
    return true;
}

/* Where zlib's data begins: at once, or after the lines that `atrace -z` prints. NULL if it does not. */
static const char *zlib_start(const struct sea_input *input)
{
    const char *title = strstr(input->head, "TRACE:\n");
    const char *at = title && title - input->head < 64 ? title + strlen("TRACE:\n") : input->head;
    return at[0] == 0x78 && at[1] && strchr("\x01\x5e\x9c\xda", at[1]) ? at : NULL;
}

struct sea_unpacker *sea_unpacker_new(struct sea_input *packed)
{
    const char *start = sea_input_begins(packed, "\x1f\x8b") ? packed->head : zlib_start(packed);
    bool is_zip = sea_input_begins(packed, ZIP_MAGIC), is_zstd = sea_input_begins(packed, "\x28\xb5\x2f\xfd");
    if (!start && !is_zip && !is_zstd && !sea_is_utf16_mark(packed->head))
        return NULL;
    struct sea_unpacker *unpacker = SEA_NEW(struct sea_unpacker);
    unpacker->packed = packed;
    unpacker->unpack = is_zip ? unpack_zip : is_zstd ? unpack_zstd : start ? unpack_gzip : unpack_utf16;
    if (unpacker->unpack == unpack_utf16)
        sea_input_read(packed, unpacker->mark, sizeof(unpacker->mark));
    else if (is_zstd ? !(unpacker->zstd = ZSTD_createDStream())
                     : inflateInit2(&unpacker->zlib, is_zip ? -MAX_WBITS : ZLIB_OR_GZIP) != Z_OK)
        abort(); /* out of memory */
    if (unpacker->unpack == unpack_gzip)
        sea_input_skip(packed, (size_t)(start - packed->head));
    return unpacker;
}

void sea_unpacker_free(struct sea_unpacker *unpacker)
{
    if (!unpacker)
        return;
    inflateEnd(&unpacker->zlib);
    ZSTD_freeDStream(unpacker->zstd);
    sea_input_close(unpacker->packed);
    free(unpacker);
}

const struct sea_input *sea_unpacker_input(const struct sea_unpacker *unpacker)
{
    return unpacker->packed;
}

bool sea_unpack(struct sea_unpacker *unpacker, char **out, const char **damage)
{
    bool goes_on = unpacker->unpack(unpacker, out, damage);
    if (!goes_on && unpacker->packed->damage)
        *damage = unpacker->packed->damage;
    return goes_on;
}
