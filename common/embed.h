/* Files built into the program. */
#pragma once

/* Defines `const char name[]`: the file's bytes and a closing zero. The Makefile must list the file as a prerequisite.
 */
#define EMBED(name, path)                                                                    \
    __asm__(".pushsection .rodata\n" #name ":\n.incbin \"" path "\"\n.byte 0\n.popsection"); \
    extern const char name[] __attribute__((visibility("hidden"))) /* NOLINT(bugprone-macro-parentheses) */
