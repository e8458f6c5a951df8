#!/usr/bin/env bash
# A project that fetches fmsim's last commit from a git URL builds the examples and runs a scenario. It goes without
# libfabric, MPI and ns-3, which shows that fmsim does too.
source "$(dirname "$0")/common.sh"

commit=$(git -C "$SOURCE" rev-parse HEAD) || skip "the source is not a git checkout"
mkdir project
cat >project/CMakeLists.txt <<TEXT
cmake_minimum_required(VERSION 3.25)
project(outside LANGUAGES C CXX)
include(FetchContent)
FetchContent_Declare(fmsim GIT_REPOSITORY "file://$SOURCE" GIT_TAG $commit OVERRIDE_FIND_PACKAGE)
FetchContent_MakeAvailable(fmsim)
enable_testing()
add_subdirectory(\${fmsim_SOURCE_DIR}/docs/examples examples)
TEXT
# Optimising would double the time.
builds_and_runs_examples project -DFMSIM_GM=OFF -DFMSIM_MPI=OFF -DFMSIM_NS2=OFF -DFMSIM_NS3=OFF -DCMAKE_BUILD_TYPE=None
[[ ! -e examples/_deps/fmsim-build/python ]] || fail "the Python module was built unasked"

fmsim=examples/_deps/fmsim-build/fmsim
runs_a_scenario $fmsim examples/_deps/fmsim-src/scenarios/examples
for transport in gm mpi; do
    if $fmsim bench fm -n 2 --transport $transport 2>error; then fail "--transport $transport ran"; fi
    grep -E "built without|mpirun" error || fail "--transport $transport does not say what is missing"
done
