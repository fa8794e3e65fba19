/* The trie is run as a nondeterministic automaton. It treats any bracket expression as `?`, so it only finds
 * candidates, which fnmatch then confirms. */
#include "coordinator/job/patterns.h"

#include <assert.h>
#include <fnmatch.h>
#include <string.h>

#include "common/memory.h"

/* Tokens below these are bytes. A leaf's token is TOKEN_PATTERN plus the index of the pattern that ends there. */
enum { TOKEN_ANY_BYTE = 256, TOKEN_STAR, TOKEN_END, TOKEN_PATTERN };

/* The root is node 0, so a link of 0 means that there is none. */
struct trie_node {
    uint32_t token, first_child, next_sibling;
};

struct trie_indices {
    uint32_t *items;
    size_t count;
};

bool name_matches(const char *pattern, const char *name)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, 0) == 0;
}

static uint32_t find_child(const struct patterns *patterns, uint32_t parent, uint32_t token)
{
    uint32_t child = patterns->nodes[parent].first_child;
    while (child && patterns->nodes[child].token != token)
        child = patterns->nodes[child].next_sibling;
    return child;
}

static uint32_t add_child(struct patterns *patterns, uint32_t parent, uint32_t token)
{
    assert(parent < patterns->node_count);
    struct trie_node child = {token, .next_sibling = patterns->nodes[parent].first_child};
    APPEND(patterns->nodes, patterns->node_count, child);
    return patterns->nodes[parent].first_child = patterns->node_count - 1;
}

static uint32_t descend(struct patterns *patterns, uint32_t parent, uint32_t token)
{
    uint32_t child = find_child(patterns, parent, token);
    return child ? child : add_child(patterns, parent, token);
}

/* Reads one token of a glob. If the end of a bracket expression is not obvious, the rest of the glob counts as a
 * star. */
static uint32_t read_token(const char **text)
{
    uint8_t first = *(*text)++;
    if (first == '\\' && **text)
        return (uint8_t)(*(*text)++);
    if (first == '*') {
        *text += strspn(*text, "*");
        return TOKEN_STAR;
    }
    if (first != '[')
        return first == '?' ? TOKEN_ANY_BYTE : first;
    const char *members = *text + (**text == '!' || **text == '^');
    size_t length = strcspn(members, "[]\\");
    bool plain = length && members[length] == ']';
    *text = plain ? members + length + 1 : strchr(members, '\0');
    return plain ? TOKEN_ANY_BYTE : TOKEN_STAR;
}

static void insert(struct patterns *patterns, const char *text, bool as_glob)
{
    uint32_t node = 0;
    while (*text)
        node = descend(patterns, node, as_glob ? read_token(&text) : (uint8_t)*text++);
    add_child(patterns, descend(patterns, node, TOKEN_END), TOKEN_PATTERN + patterns->count);
}

void patterns_add(struct patterns *patterns, const char *text)
{
    if (!patterns->node_count)
        APPEND(patterns->nodes, patterns->node_count, (struct trie_node){0});
    insert(patterns, text, true);
    if (strpbrk(text, "[\\")) /* Such a glob may not match its own text, so add that too. */
        insert(patterns, text, false);
    APPEND(patterns->texts, patterns->count, text);
}

void patterns_free(struct patterns *patterns)
{
    free(patterns->texts);
    free(patterns->nodes);
    *patterns = (struct patterns){0};
}

/* Adds a node to the automaton's states, along with any stars after it, since a star may match nothing. */
static void enter(const struct patterns *patterns, uint32_t node, struct trie_indices *states)
{
    do {
        for (size_t i = 0; patterns->nodes[node].token == TOKEN_STAR && i < states->count; i++)
            if (states->items[i] == node)
                return;
        APPEND(states->items, states->count, node);
    } while ((node = find_child(patterns, node, TOKEN_STAR)));
}

static void advance(const struct patterns *patterns, struct trie_indices *states, uint8_t byte)
{
    struct trie_indices next = {0};
    for (size_t i = 0; i < states->count; i++) {
        const struct trie_node *node = &patterns->nodes[states->items[i]];
        if (node->token == TOKEN_STAR)
            enter(patterns, states->items[i], &next);
        for (uint32_t child = node->first_child; child; child = patterns->nodes[child].next_sibling)
            if (patterns->nodes[child].token == byte || patterns->nodes[child].token == TOKEN_ANY_BYTE)
                enter(patterns, child, &next);
    }
    free(states->items);
    *states = next;
}

static int compare_indices(const void *a, const void *b)
{
    return (*(const uint32_t *)a > *(const uint32_t *)b) - (*(const uint32_t *)a < *(const uint32_t *)b);
}

uint32_t *patterns_matching(const struct patterns *patterns, const char *name, size_t *count)
{
    struct trie_indices states = {0}, found = {0};
    if (patterns->count)
        enter(patterns, 0, &states);
    for (const char *at = name; *at && states.count; at++)
        advance(patterns, &states, *at);
    for (size_t i = 0; i < states.count; i++) {
        uint32_t end = find_child(patterns, states.items[i], TOKEN_END);
        for (uint32_t leaf = end ? patterns->nodes[end].first_child : 0; leaf;
             leaf = patterns->nodes[leaf].next_sibling)
            APPEND(found.items, found.count, patterns->nodes[leaf].token - TOKEN_PATTERN);
    }
    free(states.items);
    if (found.count)
        qsort(found.items, found.count, sizeof *found.items, compare_indices);
    *count = 0;
    for (size_t i = 0; i < found.count; i++)
        if ((!*count || found.items[*count - 1] != found.items[i])
            && name_matches(patterns->texts[found.items[i]], name))
            found.items[(*count)++] = found.items[i];
    return found.items;
}
