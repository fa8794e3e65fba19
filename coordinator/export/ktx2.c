#include "coordinator/export/ktx2.h"

#include <string.h>

enum { HEADER_SIZE = 80, LEVEL_ENTRY_SIZE = 24, DESCRIPTOR_HEAD_SIZE = 28, SAMPLE_SIZE = 16 };

#define FLOAT_ONE 0x3f800000u
#define SAMPLE(offset, bits, channel) ((offset) | ((bits)-1) << 16 | (uint32_t)(channel) << 24), 0
#define SHARED_EXPONENT(channel) SAMPLE(9 * (channel), 9, channel), 0, 8448, SAMPLE(27, 5, (channel) | 0x20), 15, 31

/* What the Khronos Data Format's descriptor says of each. */
static const struct texture_format {
    uint32_t vulkan_format, type_size, colour_model, block_side, block_bytes, sample_count;
    uint32_t samples[24];
} formats[] = {
    [ENCODING_KTX2] = {123, 4, 1, 1, 4, 6, {SHARED_EXPONENT(0), SHARED_EXPONENT(1), SHARED_EXPONENT(2)}},
    [ENCODING_BC6H] = {143, 1, 133, 4, 16, 1, {SAMPLE(0, 128, 0x80), 0, FLOAT_ONE}},
    [ENCODING_ASTC] = {1000066000, 1, 162, 4, 16, 1, {SAMPLE(0, 128, 0xc0), FLOAT_ONE | 1u << 31, FLOAT_ONE}},
};

static void put_descriptor(const struct texture_format *format, uint32_t size, unsigned char *at)
{
    enum { VERSION = 2, LINEAR_BT709 = 0x010100 };
    const uint32_t head[] = {size,
                             0,
                             VERSION | (size - 4) << 16,
                             format->colour_model | LINEAR_BT709,
                             (format->block_side - 1) * 0x0101,
                             format->block_bytes,
                             0};
    memcpy(mempcpy(at, head, sizeof head), format->samples, size - sizeof head);
}

/* The smallest level is first in the file, and starts at a multiple of the block's size. */
struct bytes ktx2_write(enum encoding encoding, uint32_t width, uint32_t height, const struct bytes *levels,
                        uint32_t level_count)
{
    const struct texture_format *format = &formats[encoding];
    uint32_t descriptor_at = HEADER_SIZE + LEVEL_ENTRY_SIZE * level_count;
    uint32_t descriptor_size = DESCRIPTOR_HEAD_SIZE + SAMPLE_SIZE * format->sample_count;
    struct bytes file = {.size = (descriptor_at + descriptor_size + format->block_bytes - 1) & -format->block_bytes};
    for (uint32_t i = 0; i < level_count; i++)
        file.size += levels[i].size;
    file.data = allocate(file.size, 1);
    const uint32_t header[] = {format->vulkan_format, format->type_size, width, height, 0, 0, 1, level_count, 0,
                               descriptor_at,         descriptor_size};
    memcpy(mempcpy(file.data, "\xabKTX 20\xbb\r\n\x1a\n", 12), header, sizeof header);
    put_descriptor(format, descriptor_size, file.data + descriptor_at);
    for (size_t i = 0, at = file.size; i < level_count; i++) {
        at -= levels[i].size;
        const uint64_t entry[] = {at, levels[i].size, levels[i].size};
        memcpy(file.data + HEADER_SIZE + i * LEVEL_ENTRY_SIZE, entry, sizeof entry);
        memcpy(file.data + at, levels[i].data, levels[i].size);
    }
    return file;
}
