#!/bin/sh
# Usage: fortran_modules.sh SOURCE COMPILER...
# Prints the folder that has Hawser's Fortran modules for that compiler, with their code in libhawser_modules.a.
# They are built on first use, and kept for each text of the source and each version of the compiler.
set -eu
source=$1
shift

key=$({ echo "$*" && "$@" --version && cat "$source"; } | cksum | tr ' ' -)
folder=${XDG_CACHE_HOME:-${HOME:?is not set, and neither is XDG_CACHE_HOME}/.cache}/hawser/fortran/$key
if [ ! -d "$folder" ]; then
    mkdir -p "${folder%/*}"
    work=$(mktemp -d "$folder.XXXXXX")
    trap 'rm -rf "$work"' EXIT
    compiler=$(command -v "$1")
    shift
    case $compiler in /*) ;; *) compiler=$PWD/$compiler ;; esac
    if ! (cd "$work" && "$compiler" "$@" -O1 -fPIC -c "$source" -o modules.o && ar rc libhawser_modules.a modules.o) \
        >"$work/said" 2>&1; then
        { grep -i -A 4 error "$work/said" || cat "$work/said"; } | head -n 20 >&2
        echo "mpifort: ${compiler##*/} cannot build $source. Its INTEGER must have 4 bytes, and its REAL(8) 8." >&2
        exit 1
    fi
    # Of the compilers of a parallel build, the first to finish wins.
    mv -T "$work" "$folder" 2>/dev/null || [ -d "$folder" ]
fi
printf '%s\n' "$folder"
