/* Finds which of many patterns a name fits, in a time that does not grow with the patterns that it does not fit. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A trie over the patterns' bytes and wildcards. All zero is an empty set. */
struct patterns {
    const char **texts; /* borrowed, in the order in which they were added */
    struct trie_node *nodes;
    size_t count, node_count;
};

void patterns_add(struct patterns *patterns, const char *text);
void patterns_free(struct patterns *patterns);

/* The indices of the patterns that the name fits, in rising order. Owned by the caller. */
uint32_t *patterns_matching(const struct patterns *patterns, const char *name, size_t *count);

/* Whether a name is the pattern itself, or fits it as a glob. */
bool name_matches(const char *pattern, const char *name);
