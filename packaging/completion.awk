# After help.awk: prints the tables that completion.bash reads.

function note(table, key, word) {
    if (!((table, key) in known))
        keys[table, ++key_count[table]] = key
    known[table, key] = known[table, key] (known[table, key] == "" ? "" : " ") word
}

# In "-o, --output FILE" both flags take the value. Returns the last value.
function note_flags(command, line, value,    words, i, flag) {
    gsub(/\[-/, "-", line)
    for (i = split(line, words, " "); i > 0; i--) {
        flag = words[i]
        sub(/,$/, "", flag)
        if (flag ~ /^--?[A-Za-z]/) {
            sub(/[^-A-Za-z0-9].*/, "", flag)
            note("flags", command, flag)
            if (value != "")
                note("values", command " " flag, value)
        } else if (is_value(flag)) {
            value = flag
            sub(/[[\]].*/, "", value)
        }
    }
    return value
}

function put_table(table,    i) {
    print "declare -gA _stallwatch_" table "=("
    for (i = 1; i <= key_count[table]; i++)
        printf "    ['%s']='%s'\n", keys[table, i], known[table, keys[table, i]]
    print ")"
}

END {
    note_flags("stallwatch", "--help, --version")
    for (at = 1; at <= entries; at++) {
        if (kind[at] == "command") {
            split(term[at], first, " ")
            note("commands", page[at], first[1])
            note_flags(page[at] " " first[1], term[at])
        } else if (kind[at] == "option") {
            taken = note_flags(owner[at], term[at])
            if (match(text[at], /likewise --.*/)) # as in "--rank LIST  such as 0,4-7; likewise --thread and --tag"
                note_flags(owner[at], substr(text[at], RSTART), taken)
        }
    }
    print "# Completion of stallwatch for bash 4.2 or later. The tables are made from the commands' --help."
    put_table("commands")
    put_table("flags")
    put_table("values")
}
