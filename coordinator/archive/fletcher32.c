#include "coordinator/archive/fletcher32.h"

#include <string.h>

/* A row is one vector of 16-bit words. The 32-bit sums of a block's columns cannot overflow. */
enum { MODULUS = 65535, ROW_BYTES = 16, ROW_WORDS = ROW_BYTES / 2, BLOCK_ROWS = 256 };

typedef uint32_t word_pairs __attribute__((vector_size(ROW_BYTES)));

/* The sum of the words so far, and the sum of all its earlier values. Each is 0 only if every word was 0. */
struct fletcher_sums {
    uint64_t words, running;
};

/* HDF5 reduces by end-around carry, so a positive multiple of the modulus becomes the modulus and not 0. */
static uint64_t reduced(uint64_t sum)
{
    return sum ? (sum - 1) % MODULUS + 1 : 0;
}

/* Sums each column by itself. A word then counts once in `running` for each word from it to the block's end. */
static void add_block(struct fletcher_sums *sums, const unsigned char *bytes, size_t rows)
{
    word_pairs even = {0}, odd = {0}, even_running = {0}, odd_running = {0}, row;
    for (size_t i = 0; i < rows; i++) {
        memcpy(&row, bytes + i * ROW_BYTES, sizeof row);
        even += row & 0xffff;
        odd += row >> 16;
        even_running += even;
        odd_running += odd;
    }
    sums->running += rows * ROW_WORDS * sums->words;
    for (uint64_t pair = 0; pair < ROW_WORDS / 2; pair++) {
        sums->words += (uint64_t)even[pair] + odd[pair];
        sums->running += ROW_WORDS * ((uint64_t)even_running[pair] + odd_running[pair]) - 2 * pair * even[pair]
                         - (2 * pair + 1) * odd[pair];
    }
    *sums = (struct fletcher_sums){reduced(sums->words), reduced(sums->running)};
}

/* HDF5's words are big-endian. Swapping a word's bytes multiplies it by 256 in this modulus, so that is done last. */
uint32_t fletcher32(const void *bytes, size_t size)
{
    const unsigned char *at = bytes, *end = at + size;
    struct fletcher_sums sums = {0};
    for (size_t rows; (rows = (size_t)(end - at) / ROW_BYTES); at += rows * ROW_BYTES) {
        rows = rows < BLOCK_ROWS ? rows : BLOCK_ROWS;
        add_block(&sums, at, rows);
    }
    for (size_t i = 0, left = end - at; i < left; i += 2) {
        sums.words += at[i] | (i + 1 < left ? at[i + 1] << 8 : 0);
        sums.running += sums.words;
    }
    return (uint32_t)(reduced(256 * sums.running) << 16 | reduced(256 * sums.words));
}
