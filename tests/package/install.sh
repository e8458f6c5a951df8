#!/usr/bin/env bash
# An installation works outside the checkout, after being moved, and is all that the examples need.
source "$(dirname "$0")/common.sh"

prefix="$work/moved prefix"
cmake --install "$BUILD" --prefix first >/dev/null
mv first "$prefix"

if grep -rlF -e "$SOURCE" -e "$BUILD" "$prefix" --include='*.cmake' --include='*.pc'; then
    fail "these files point into the checkout"
fi
if ldd "$prefix/bin/fmsim" | grep -E 'libfabric|libmpi|libns3'; then
    fail "the command links a library that it should load only when needed"
fi

runs_a_scenario "$prefix/bin/fmsim" "$prefix/share/fmsim/examples"
links_with_pkg_config "$prefix"

# The shared library has every call and variable of the C headers, and nothing else.
library=$(find "$prefix" -name libfmsim.so)
nm -D --defined-only --just-symbols "$library" | sort >exported
cat "$prefix"/include/fmsim/{federate,transfers,fm,brti}.h | grep -v '^typedef\|^#' |
    grep -oP '^\w[\w *]* \K(fmsim_|FML?_|RTI|Core_|TM_|MB_)\w+(?=[(;])' | sort >declared
diff declared exported || fail "libfmsim.so does not export what the C headers declare"

# Each installed header may include only installed headers.
(cd "$prefix/include" && find fmsim -name '*.h' ! -name mpi.h -printf '#include <%p>\n') >headers.cc
$CXX -std=c++20 -fsyntax-only -I "$prefix/include" headers.cc

builds_and_runs_examples "$prefix/share/doc/fmsim/examples" -DCMAKE_PREFIX_PATH="$prefix"
for source in "$SOURCE"/docs/examples/*.{c,cc}; do
    [[ $source != *lend_communicator* ]] || grep -rq FMSIM_HAS_MPI "$prefix" --include='*.cmake' || continue
    grep -qF "$(basename "$source")" examples/build.ninja || [[ $source == *ns3* ]] || fail "$source is not built"
done
