#include "coordinator/job/patterns.h"

#include <string.h>

#include "tests/support/command.h"

/* The word of this number, among all words over an alphabet from the shortest up. */
static const char *word(const char *alphabet, size_t number)
{
    char text[8] = "";
    for (size_t i = 0, base = strlen(alphabet); number; number = (number - 1) / base)
        text[i++] = alphabet[(number - 1) % base];
    return test_text("%s", text);
}

TEST(job, a_set_of_patterns_finds_what_trying_each_would)
{
    static const char *const longer[] = {"[[:alpha:]]b", "*[!a]*b",     "a*b*a", "[]a]?",
                                         "a[!]]",        "[a-b][a-b]*", "a*",    "a*"};
    struct patterns patterns = {0};
    for (size_t i = 0; i < 4681; i++) /* all of up to four bytes */
        patterns_add(&patterns, word("ab*?[]!\\", i));
    for (size_t i = 0; i < COUNT_OF(longer); i++)
        patterns_add(&patterns, longer[i]);
    size_t wrong = 0, total = 0;
    for (size_t number = 0; number < 781; number++) {
        const char *name = word("ab[]\\", number);
        size_t count, seen = 0;
        uint32_t *fitting = patterns_matching(&patterns, name, &count);
        for (size_t i = 0; i < patterns.count; i++)
            if (name_matches(patterns.texts[i], name))
                wrong += seen >= count || fitting[seen++] != i;
        wrong += seen != count;
        total += count;
        free(fitting);
    }
    CHECK(wrong == 0 && total > 10000);
    patterns_free(&patterns);
}
