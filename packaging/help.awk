# Reads what help.sh prints into entries 1 to `entries`, for man.awk and completion.awk. Entry i has
#   page[i]  such as "stallwatch cube"
#   kind[i]  usage, text, blank, example, command, option or item
#   term[i]  such as "-o, --output FILE"
#   text[i]  with a newline between its lines
#   owner[i] the page, or for an option below a command of the page such as "stallwatch cube dump"

function add(its_kind, its_term, its_text) {
    page[++entries] = current
    kind[entries] = its_kind
    term[entries] = its_term
    text[entries] = its_text
    owner[entries] = its_kind == "option" ? current below : current
}

function trim(line) {
    sub(/^ +/, "", line)
    sub(/ +$/, "", line)
    return line
}

function is_value(word) { return word ~ /^[A-Z][A-Z]*($|[^a-z])/ || word ~ /\|/ }

# An option's text may follow after a single space, so its term ends with the first flag or value that has no comma.
function flags_length(line,    words, count, i, size) {
    sub(/  .*/, "", line)
    count = split(line, words, " ")
    for (i = 1; i <= count; i++) {
        size += length(words[i]) + 1
        if (words[i] !~ /,$/ && !(words[i] ~ /^-/ && is_value(words[i + 1])))
            break
    }
    return size - 1
}

function add_split(its_kind, line, size) {
    if (!size)
        size = index(line "  ", "  ") - 1
    add(its_kind, substr(line, 1, size), trim(substr(line, size + 1)))
}

/^== / { current = substr($0, 4); below = ""; next }
/^$/ { below = ""; add("blank"); next }
/^Usage: / { add("usage", substr($0, 8)); next }
/^[^ ]/ { add("text", "", $0); next }
kind[entries] == "usage" { add("usage", trim($0)); next }
/^  ? ? ? ? ? ? ?--?[A-Za-z]/ { add_split("option", trim($0), flags_length(trim($0))); next }
/^   / { text[entries] = text[entries] (text[entries] == "" ? "" : "\n") trim($0); next }
/^  ([a-z]+ (-n [0-9A-Z]+ )?)?stallwatch(-[a-z]+)? [-a-z]/ && current != "stallwatch" { add_split("example", trim($0)); next }
/^  [a-z]+( [-A-Z[]|  )/ { add_split("command", trim($0)); below = " " $1; next }
{ add_split("item", trim($0)) }
