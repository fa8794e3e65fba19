/* The bit layouts of BC6H, as in the Khronos Data Format Specification. Six of its 14 modes are left out, since they
 * gain little on lightmaps. */
#pragma once

#include <stdint.h>

enum { BC6H_PIXELS = 16, BC6H_PARTITIONS = 32, BC6H_MODES = 8 };

struct bc6h_mode {
    uint8_t number, subset_count, endpoint_bits;
    uint8_t delta_bits[3]; /* of the other endpoints, from the first; 0 if they are stored whole */
    struct bc6h_field {
        uint8_t channel, endpoint, low_bit, bit_count;
    } fields[24]; /* in the order of the block; the unused ones have no bits */
};

extern const struct bc6h_mode bc6h_modes[BC6H_MODES];

/* For each partition, a bit for each pixel of the second subset, and that subset's anchor. The first one's anchor is
 * pixel 0. The top bit of an anchor's index is not stored, and is 0. */
extern const uint16_t bc6h_partitions[BC6H_PARTITIONS];
extern const uint8_t bc6h_anchors[BC6H_PARTITIONS];

struct bc6h_block {
    const struct bc6h_mode *mode;
    int partition;
    int endpoints[4][3]; /* quantised, two for each subset */
    uint8_t indices[BC6H_PIXELS];
};

void bc6h_pack(const struct bc6h_block *block, uint8_t bytes[16]);
