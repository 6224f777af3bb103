#!/bin/sh
# Usage: other_abis.sh ABI WRAPPER COMPILER ARGUMENT...
# Links, and says so if one of the libraries was built for another ABI than that one. Such a program would load
# two MPIs. A library that the linker finds no use for does no harm.
set -u
abi=$1 wrapper=$2
shift 2
compiler=$1

# Prints the files of the libraries that these arguments name.
libraries_in() {
    previous=
    for word; do
        case $previous$word in
            -l?*) file_of "$previous$word" "$@" ;;
            -*) ;;
            *.so | *.so.* | *.a) printf '%s\n' "$word" ;;
        esac
        case $word in -l | -o) previous=$word ;; *) previous= ;; esac
    done
}

file_of() (
    name=${1#-l}
    case $name in m | dl | rt | pthread) return ;; :*) names=${name#:} ;; *) names="lib$name.so lib$name.a" ;; esac
    previous=
    for word; do
        case $previous$word in -L?*)
            folder=$previous$word
            for each in $names; do
                [ -f "${folder#-L}/$each" ] && printf '%s\n' "${folder#-L}/$each" && return
            done ;;
        esac
        case $word in -L) previous=$word ;; *) previous= ;; esac
    done
    for each in $names; do
        found=$("$compiler" "-print-file-name=$each" 2>/dev/null) && [ -f "$found" ] && printf '%s\n' "$found" && return
    done
)

# An archive's ABI shows only if it is Open MPI's, whose handles are symbols.
abi_of() {
    case $1 in
        *.a) grep -qs ompi_mpi_comm_ "$1" && echo openmpi ;;
        *) readelf -d "$1" 2>/dev/null | sed -nE \
            -e 's/.*\[libmpi(_[a-z0-9_]+)?\.so\.40\]/openmpi/p' \
            -e 's/.*\[libmpi(ch)?(fort|cxx)?\.so\.(12|0)\]/mpich/p' \
            -e 's/.*\[libmpi_abi\.so\.1\]/standard/p' | head -n 1 ;;
    esac
}

output=a.out
previous=
for word; do
    case $previous$word in -o?*) output=$previous$word output=${output#-o} ;; esac
    case $word in -o) previous=$word ;; *) previous= ;; esac
done

"$@"
status=$?
libraries_in "$@" | while IFS= read -r library; do
    theirs=$(abi_of "$library")
    if [ -z "$theirs" ] || [ "$theirs" = "$abi" ]; then continue; fi
    if [ "$status" = 0 ]; then
        name=$(readelf -d "$library" 2>/dev/null | sed -n 's/.*(SONAME).*\[\(.*\)\]/\1/p')
        readelf -d "$output" 2>/dev/null | grep -F NEEDED | grep -qF "${name:-${library##*/}}]" || continue
        rm -f "$output"
    fi
    echo "$wrapper: ${library##*/} was built for the $theirs ABI, and this program for the $abi one." \
        "Compile and link all of it with --abi=$theirs." >&2
    exit 1
done || exit 1
exit "$status"
