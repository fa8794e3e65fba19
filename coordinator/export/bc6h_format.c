#include "coordinator/export/bc6h_format.h"

#include <stdbool.h>
#include <string.h>

#include "common/memory.h"

/* clang-format off */
#define R(endpoint, low, high) {0, endpoint, low, (high) - (low) + 1}
#define G(endpoint, low, high) {1, endpoint, low, (high) - (low) + 1}
#define B(endpoint, low, high) {2, endpoint, low, (high) - (low) + 1}
/* clang-format on */

const struct bc6h_mode bc6h_modes[BC6H_MODES] = {
    {11,
     1,
     12,
     {8, 8, 8},
     {R(0, 0, 9), G(0, 0, 9), B(0, 0, 9), R(1, 0, 7), R(0, 11, 11), R(0, 10, 10), G(1, 0, 7), G(0, 11, 11),
      G(0, 10, 10), B(1, 0, 7), B(0, 11, 11), B(0, 10, 10)}},
    {7,
     1,
     11,
     {9, 9, 9},
     {R(0, 0, 9), G(0, 0, 9), B(0, 0, 9), R(1, 0, 8), R(0, 10, 10), G(1, 0, 8), G(0, 10, 10), B(1, 0, 8),
      B(0, 10, 10)}},
    {3, 1, 10, {0}, {R(0, 0, 9), G(0, 0, 9), B(0, 0, 9), R(1, 0, 9), G(1, 0, 9), B(1, 0, 9)}},
    {0,
     2,
     10,
     {5, 5, 5},
     {G(2, 4, 4), B(2, 4, 4), B(3, 4, 4), R(0, 0, 9), G(0, 0, 9), B(0, 0, 9), R(1, 0, 4), G(3, 4, 4), G(2, 0, 3),
      G(1, 0, 4), B(3, 0, 0), G(3, 0, 3), B(1, 0, 4), B(3, 1, 1), B(2, 0, 3), R(2, 0, 4), B(3, 2, 2), R(3, 0, 4),
      B(3, 3, 3)}},
    {14,
     2,
     9,
     {5, 5, 5},
     {R(0, 0, 8), B(2, 4, 4), G(0, 0, 8), G(2, 4, 4), B(0, 0, 8), B(3, 4, 4), R(1, 0, 4), G(3, 4, 4), G(2, 0, 3),
      G(1, 0, 4), B(3, 0, 0), G(3, 0, 3), B(1, 0, 4), B(3, 1, 1), B(2, 0, 3), R(2, 0, 4), B(3, 2, 2), R(3, 0, 4),
      B(3, 3, 3)}},
    {26, 2, 8, {5, 5, 6}, {R(0, 0, 7), B(3, 1, 1), B(2, 4, 4), G(0, 0, 7), B(2, 5, 5), G(2, 4, 4), B(0, 0, 7),
                           B(3, 5, 5), B(3, 4, 4), R(1, 0, 4), G(3, 4, 4), G(2, 0, 3), G(1, 0, 4), B(3, 0, 0),
                           G(3, 0, 3), B(1, 0, 5), B(2, 0, 3), R(2, 0, 4), B(3, 2, 2), R(3, 0, 4), B(3, 3, 3)}},
    {1, 2, 7, {6, 6, 6}, {G(2, 5, 5), G(3, 4, 4), G(3, 5, 5), R(0, 0, 6), B(3, 0, 0), B(3, 1, 1),
                          B(2, 4, 4), G(0, 0, 6), B(2, 5, 5), B(3, 2, 2), G(2, 4, 4), B(0, 0, 6),
                          B(3, 3, 3), B(3, 5, 5), B(3, 4, 4), R(1, 0, 5), G(2, 0, 3), G(1, 0, 5),
                          G(3, 0, 3), B(1, 0, 5), B(2, 0, 3), R(2, 0, 5), R(3, 0, 5)}},
    {30, 2, 6, {0}, {R(0, 0, 5), G(3, 4, 4), B(3, 0, 0), B(3, 1, 1), B(2, 4, 4), G(0, 0, 5), G(2, 5, 5), B(2, 5, 5),
                     B(3, 2, 2), G(2, 4, 4), B(0, 0, 5), G(3, 5, 5), B(3, 3, 3), B(3, 5, 5), B(3, 4, 4), R(1, 0, 5),
                     G(2, 0, 3), G(1, 0, 5), G(3, 0, 3), B(1, 0, 5), B(2, 0, 3), R(2, 0, 5), R(3, 0, 5)}},
};

const uint16_t bc6h_partitions[BC6H_PARTITIONS] = {0xcccc, 0x8888, 0xeeee, 0xecc8, 0xc880, 0xfeec, 0xfec8, 0xec80,
                                                   0xc800, 0xffec, 0xfe80, 0xe800, 0xffe8, 0xff00, 0xfff0, 0xf000,
                                                   0xf710, 0x008e, 0x7100, 0x08ce, 0x008c, 0x7310, 0x3100, 0x8cce,
                                                   0x088c, 0x3110, 0x6666, 0x366c, 0x17e8, 0x0ff0, 0x718e, 0x399c};
const uint8_t bc6h_anchors[BC6H_PARTITIONS] = {15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15, 15,
                                               15, 2,  8,  2,  2,  8,  8,  15, 2,  8,  2,  2,  8,  8,  2,  2};

static void put_bits(uint8_t bytes[16], int *at, unsigned value, int count)
{
    for (int i = 0; i < count; i++, ++*at)
        bytes[*at / 8] |= (value >> i & 1) << *at % 8;
}

void bc6h_pack(const struct bc6h_block *block, uint8_t bytes[16])
{
    const struct bc6h_mode *mode = block->mode;
    bool is_split = mode->subset_count == 2;
    int at = 0;
    memset(bytes, 0, 16);
    put_bits(bytes, &at, mode->number, mode->number < 2 ? 2 : 5);
    for (const struct bc6h_field *field = mode->fields; field < mode->fields + COUNT_OF(mode->fields); field++) {
        int base = field->endpoint && mode->delta_bits[0] ? block->endpoints[0][field->channel] : 0;
        put_bits(bytes, &at, (unsigned)(block->endpoints[field->endpoint][field->channel] - base) >> field->low_bit,
                 field->bit_count);
    }
    put_bits(bytes, &at, block->partition, is_split ? 5 : 0);
    for (int i = 0; i < BC6H_PIXELS; i++)
        put_bits(bytes, &at, block->indices[i],
                 4 - is_split - (!i || (is_split && i == bc6h_anchors[block->partition])));
}
