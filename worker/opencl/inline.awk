# Prints the files given, with each file that they include by a quoted name in place of its first mention.
function print_file(path,    line, number, words) {
    if (seen[path]++)
        return
    printf "#line 1 \"%s\"\n", path
    while ((getline line < path) > 0) {
        number++
        if (line ~ /^#include "/) {
            split(line, words, "\"")
            print_file(words[2])
            printf "#line %d \"%s\"\n", number + 1, path
        } else {
            print (line == "#pragma once" ? "" : line)
        }
    }
    close(path)
}

BEGIN {
    for (i = 1; i < ARGC; i++)
        print_file(ARGV[i])
}
