#!/bin/bash
# dist.sh NAME OUTPUT [FILE...]: packs the sources as NAME/, with FILEs as the viewer's bundle. The same sources give
# the same bytes.
set -euo pipefail
name=$1 output=$2
shift 2

if git ls-files --error-unmatch Makefile >/dev/null 2>&1; then
    sources() { git ls-files -z; }
    stamp=$(git log -1 --format=%ct)
else # an unpacked tarball
    sources() {
        find . -maxdepth 1 -type f \( -name '.*' -o -name Makefile -o -name README.md -o -name LICENSE -o -name pytest.ini \) -printf '%P\0'
        find .ci analyzer collector docs examples packaging patterns python tests tracefmt viewer \
            \( -name __pycache__ -o -name node_modules \) -prune -o ! -type d -print0
    }
    stamp=$(stat -c %Y Makefile)
fi

stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT
mkdir "$stage/$name"
sources | xargs -0 cp -P --parents -t "$stage/$name"
if (($#)); then
    mkdir -p "$stage/$name/viewer/bundle"
    cp "$@" "$stage/$name/viewer/bundle"
fi
tar -C "$stage" -c --sort=name --owner=0 --group=0 --numeric-owner --mode=u=rwX,go=rX,a-s \
    --mtime="@${SOURCE_DATE_EPOCH:-$stamp}" "$name" | gzip -n >"$output"
echo "Wrote $output."
