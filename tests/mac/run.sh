#!/bin/sh
# Builds and runs each program of this folder on this Mac's GPU, and writes what they print to results.txt.
# It needs only Apple's command-line tools: `xcode-select --install`.
cd "$(dirname "$0")" || exit 2
if ! clang --version >/dev/null 2>&1; then
    echo "run.sh: install Apple's command-line tools first, with: xcode-select --install" >&2
    exit 2
fi

{
    echo "macOS $(sw_vers -productVersion)"
    for program in */main.m; do
        name=${program%/*}
        echo "$name" >&2
        echo "== $name"
        if clang -w -fobjc-arc "$program" -framework Foundation -framework Metal -framework CoreGraphics -o "$name/main" 2>&1; then
            "./$name/main" 2>&1
            [ $? -le 1 ] || echo "failure: the program has crashed"
            rm -f "$name/main"
        else
            echo "failure: the program cannot be built"
        fi
    done
} >results.txt
echo "Done. Compare it on Linux with: assay compare $PWD/results.txt" >&2
