# Fills in the man page from what `program --help` prints, so that the two cannot disagree.

function escaped(text) {
    gsub(/\\/, "\\\\e", text)
    gsub(/-/, "\\-", text)
    return "\\&" text
}

function print_flag(line) {
    match(line, /^  (-o, )?--[a-z-]+( [^ ]+)?/)
    print ".TP\n.B " escaped(substr(line, 3, RLENGTH - 2))
    line = substr(line, RLENGTH + 1)
    sub(/^ +/, "", line)
    print escaped(line)
}

function print_command(name,    help, line) {
    help = program " " name " --help"
    while ((help | getline line) > 0) {
        if (sub(/^Usage: /, "", line))
            print ".SS " line
        else if (line ~ /^  -/)
            print_flag(line)
        else if (line != "")
            print escaped(line)
    }
    close(help)
}

$0 == "@COMMANDS@" {
    while (((program " --help") | getline) > 0) {
        if (/^  [a-z]/) {
            print_command($1)
            commands++
        }
    }
    if (!commands)
        exit 1
    next
}

{
    sub(/@VERSION@/, version)
    print
}
