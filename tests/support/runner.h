/* What the test program needs of test.c, beside what tests use. */
#pragma once

/* Releases what the test kept, and removes its folder if it passed. */
void test_clean_up(void);
