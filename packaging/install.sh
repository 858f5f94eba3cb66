#!/bin/bash
# install.sh install SOURCE:PLACE...   copies each source to its place below $INSTALL_DESTDIR$INSTALL_PREFIX
# install.sh uninstall                 removes what was installed there
#
# An installation lists its files, and with a final slash the folders that it made. So it can be removed or replaced
# without its build, and a pattern of an earlier version does not stay to be loaded by a later one.
set -eo pipefail
umask 022

fail() {
    echo "$*" >&2
    exit 1
}

PREFIX=$INSTALL_PREFIX DESTDIR=$INSTALL_DESTDIR
[[ $PREFIX == \~/* ]] && PREFIX=$HOME${PREFIX:1}
[[ $DESTDIR == \~/* ]] && DESTDIR=$HOME${DESTDIR:1}
[[ $PREFIX == /* ]] || fail "PREFIX must be an absolute path, not '$PREFIX'."
root=$DESTDIR$PREFIX
[[ $root == /* ]] || root=$PWD/$root
list=lib/stallwatch/installed.txt
declare -A earlier=() wanted=()
if [ -e "$root/$list" ]; then
    while read -r place; do
        [[ $place && /$place/ != */../* ]] || fail "$root/$list: '$place' is no place below the prefix."
        earlier[$place]=1
    done <"$root/$list"
fi

# Removes these places. What is in a folder comes before it, and a folder with files of others stays.
remove() {
    local place files=() folders=()
    while read -r place; do
        case $place in
        '') ;;
        ./) folders+=("$root") ;;
        */) folders+=("$root/$place") ;;
        *.py) files+=("$root/$place" "$root/${place%/*}/__pycache__/$(basename "$place" .py)".*.pyc)
            folders+=("$root/${place%/*}/__pycache__") ;;
        *) files+=("$root/$place") ;;
        esac
    done < <(printf '%s\n' "$@" | LC_ALL=C sort -r)
    rm -f -- "${files[@]}"
    for place in "${folders[@]}"; do
        rmdir -- "$place" 2>/dev/null || :
    done
}

made=()
make_folder() {
    case $1 in
    .) ;;
    */*) make_folder "${1%/*}" ;;
    *) make_folder . ;;
    esac
    if [ ! -d "$root/$1" ]; then
        mkdir -p -- "$root/$1" || fail "Choose a PREFIX that you may write to, such as ~/.local, or use sudo."
        made+=("$1/")
        wanted[$1/]=1
    elif [[ ${earlier[$1/]-} || /$1/ == */stallwatch/* ]]; then
        wanted[$1/]=1
    fi
}

# All is copied before anything is replaced, and each file is replaced in one step: a failure leaves the earlier
# installation whole, and running jobs keep the libraries that they have loaded.
install_all() {
    local pair source place places=() copies=()
    trap 'remove "${copies[@]}" "${made[@]}"' EXIT
    for pair; do
        source=${pair%%:*} place=${pair#*:}
        make_folder "${place%/*}"
        places+=("$place") copies+=("$place.new$$") wanted[$place]=1
        if [[ -L $source && $(readlink "$source") != */* ]]; then
            cp -P -- "$source" "$root/$place.new$$"
        else
            install -m "$([ -x "$source" ] && echo 755 || echo 644)" -- "$source" "$root/$place.new$$"
        fi || fail "Nothing was installed in $root."
    done
    copies+=("$list.new$$") wanted[$list]=1
    printf '%s\n' "${!wanted[@]}" | LC_ALL=C sort >"$root/$list.new$$"
    for place in "${places[@]}" "$list"; do
        mv -fT -- "$root/$place.new$$" "$root/$place"
    done
    trap - EXIT

    for place in "${!wanted[@]}"; do
        unset 'earlier[$place]'
    done
    remove "${!earlier[@]}"
    echo "Installed ${#places[@]} files in $root."
    [[ $PREFIX != *[\ :]* ]] ||
        echo "warning: 'record' can run no command from this prefix: LD_PRELOAD cannot hold a space or a colon." >&2
}

if [[ $1 == install ]]; then
    install_all "${@:2}"
elif ((${#earlier[@]})); then
    unset 'earlier[$list]'
    remove "${!earlier[@]}" # the list stays if this fails
    remove "$list" "${!earlier[@]}"
    echo "Removed stallwatch from $root."
else
    echo "stallwatch is not installed in $root."
fi
