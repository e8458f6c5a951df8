#!/usr/bin/env bash
# mpi_wrappers_test.sh SOURCE MPICC: the build finds MPI where its C compiler is a wrapper that brings MPI along.
set -euo pipefail
source=$1 mpicc=$2
work=$(realpath "$(mktemp -d)")
trap 'rm -rf "$work"' EXIT
cd "$work"

# library_with COMPILER: what the MPI transport would load.
library_with() {
    CC=$1 cmake -S "$source" -B "build-$(basename "$1")" | sed -n 's/^-- The MPI transport loads //p'
}

found=$(library_with "$mpicc")
[[ $found == *libmpi*.so* ]] || { echo "FAILED: with mpicc, found \"$found\"" && exit 1; }

# As on a Cray: outside the system's folders, under a name of the vendor's, and after another with a like name.
echo 'int for_gpus;' | "$mpicc" -shared -fPIC -x c - -o libmpi_gtl_cuda.so
echo 'void PMPI_Comm_dup(void) {}' | "$mpicc" -shared -fPIC -x c - -o libmpi_gnu_123.so.12.0.0
ln -s libmpi_gnu_123.so.12.0.0 libmpi_gnu_123.so
printf '#!/bin/sh\nexec "%s" "$@" -L"%s" -Wl,--as-needed -lmpi_gtl_cuda -lmpi_gnu_123\n' "$mpicc" "$work" >vendor-cc
chmod +x vendor-cc
found=$(library_with "$work/vendor-cc")
[[ $found == "$work/libmpi_gnu_123.so.12" ]] || { echo "FAILED: with a vendor's wrapper, found \"$found\"" && exit 1; }
