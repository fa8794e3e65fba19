/* Finds which of many glob patterns match a name, in a time that does not grow with the patterns that do not
 * match. */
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

/* Returns the indices of the matching patterns, in rising order. The caller owns the result. */
uint32_t *patterns_matching(const struct patterns *patterns, const char *name, size_t *count);

/* Returns whether the name equals the pattern, or matches it as a glob. */
bool name_matches(const char *pattern, const char *name);
