# After help.awk: prints the man page `name`, such as stallwatch-record. `version` is for its foot.

function escaped(line) {
    gsub(/\\/, "\\e", line)
    gsub(/-/, "\\-", line)
    gsub(/'/, "\\(aq", line)
    gsub(/`/, "\\(ga", line)
    return line
}

# What is typed as it stands in bold, and what stands for a value in italics.
function marked(line,    done, word) {
    while (match(line, /[A-Z]+|[-a-z][-a-z0-9A-Z]*/)) {
        word = substr(line, RSTART, RLENGTH)
        done = done escaped(substr(line, 1, RSTART - 1)) (word ~ /^[A-Z]/ ? "\\fI" : "\\fB") escaped(word) "\\fR"
        line = substr(line, RSTART + RLENGTH)
    }
    return "\\&" done escaped(line)
}

# A line with wide gaps is laid out by hand, and stays a line of its own.
function put(lines,    each, count, i) {
    count = split(lines, each, "\n")
    for (i = 1; i <= count; i++)
        print (i > 1 && each[i] ~ /  / ? ".br\n" : "") "\\&" escaped(each[i])
}

function section(title) {
    if (title != heading)
        print ".SH " title
    heading = title
}

function dashed(words) {
    gsub(/ /, "-", words)
    return words
}

function summary(    i, line) {
    for (i = 1; i <= entries; i++) {
        if (kind[i] == "command" && name == "stallwatch-" term[i])
            return text[i]
        if (kind[i] == "text" && dashed(page[i]) == name && line == "")
            line = text[i]
    }
    sub(/\.$/, "", line)
    return line
}

function put_entry(i) {
    if (kind[i] == "usage") {
        section("SYNOPSIS")
        print marked(term[i]) "\n.br"
    } else if (kind[i] == "blank" || text[i] == "Commands:") {
        in_paragraph = 0
    } else if (kind[i] == "text") {
        if (heading == "SYNOPSIS")
            section("DESCRIPTION")
        else if (!in_paragraph)
            print ".PP"
        put(text[i])
        in_paragraph = 1
    } else if (kind[i] != "example") {
        nested = owner[i] != page[i]
        if (kind[i] != "item" && !nested)
            section(kind[i] == "option" ? "OPTIONS" : "COMMANDS")
        print (nested ? ".RS\n" : "") ".TP\n" marked(term[i])
        put(text[i] == "" && term[i] ~ /--help$/ ? "print this help" : text[i])
        if (nested)
            print ".RE"
        in_paragraph = 0
    }
}

function put_overview() {
    section("\"EXIT STATUS\"")
    print "0 on success, 1 if a\n.B check\nfails, and 2 for bad usage or bad input.\n.B record"
    print "exits with the status of its command."
    section("FILES")
    print "These are found from where the program is, below its prefix."
    print ".TP\n.I lib/stallwatch\nwhat is loaded into a recorded program"
    print ".TP\n.I share/stallwatch/patterns\nthe metrics and findings, in Lua"
}

function put_small_recorder() {
    section("NOTES")
    print "The program\n.B stallwatch\\-record\nruns a command in the same way, on a machine without the analyzer's libraries."
    print "It cannot sample from outside, and leaves finding names to\n.BR \"stallwatch analyze\" ."
}

function put_references(    i, list) {
    section("\"SEE ALSO\"")
    for (i = 1; i <= entries; i++)
        if (page[i] != page[i - 1] && dashed(page[i]) != name &&
            (name == "stallwatch" || page[i] == "stallwatch" || name page[i] == "stallwatch-mpistallwatch analyze"))
            list = list (list == "" ? "" : ",\n") ".BR " escaped(dashed(page[i])) " (1)"
    print list "\n.PP\nThe manual begins at\n.I share/doc/stallwatch/README.md\nbelow the prefix."
}

END {
    printf ".TH %s 1 \"\" \"stallwatch %s\" \"User Commands\"\n.nh\n.ad l\n", escaped(toupper(name)), version
    section("NAME")
    line = summary()
    print escaped(name " - " tolower(substr(line, 1, 1)) substr(line, 2))
    for (at = 1; at <= entries; at++)
        if (dashed(page[at]) == name)
            put_entry(at)
    for (at = 1; at <= entries; at++)
        if (dashed(page[at]) == name && kind[at] == "example") {
            section("EXAMPLES")
            print (text[at] == "" ? ".PP" : ".TP") "\n\\fB" escaped(term[at]) "\\fR"
            put(text[at])
        }
    if (name == "stallwatch")
        put_overview()
    if (name == "stallwatch-record")
        put_small_recorder()
    put_references()
}
