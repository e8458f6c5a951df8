#!/usr/bin/env bash
# pip installs the last commit from a git URL into a new environment, which then has the module, the command, and what
# plugins are built with. The module's tests pass there, with a recent Python, pybind11 and pandas.
source "$(dirname "$0")/common.sh"

command -v micromamba >/dev/null || skip "micromamba is not installed"
commit=$(git -C "$SOURCE" rev-parse HEAD) || skip "the source is not a git checkout"
unset CC CXX CFLAGS CXXFLAGS PYTHONPATH
micromamba create --quiet --yes --prefix "$work/env" --override-channels --channel conda-forge \
    --file "$SOURCE/.ci/conda.yml" "python>=3.12" pip pandas pybind11 scikit-build-core "gymnasium>=1"
micromamba run --prefix "$work/env" pip install --no-build-isolation --no-index --no-cache-dir "git+file://$SOURCE@$commit"

# From here on, the environment is not activated.
fmsim=$work/env/bin/fmsim python=$work/env/bin/python
prefix=$("$python" -c 'import fmsim; print(fmsim.__path__[0])')
[[ $prefix == "$work"/env/* && -f $prefix/py.typed && -f $prefix/_core.pyi ]] || fail "$prefix is not the typed package"
[[ $("$fmsim" --version) == "fmsim $("$python" -c 'from importlib.metadata import version; print(version("fmsim"))')" ]] ||
    fail "pip and the command differ in their versions"
runs_a_scenario "$fmsim" "$prefix/share/fmsim/examples"
"$fmsim" launch -n 2 -- "$python" "$SOURCE/docs/examples/ping_pong.py" "$prefix/lib/libfmsim.so" | grep "ball 6" ||
    fail "launch does not work"

for plugin in ndp vegas; do
    "$work/env/bin/g++" -std=c++20 -O1 -ffp-contract=off -shared -fPIC -I "$prefix/include" \
        "$SOURCE/docs/examples/$plugin.cc" -o $plugin.so
done
for test in "$SOURCE"/tests/python/*_test.py; do
    FMSIM_NDP=$work/ndp.so FMSIM_VEGAS=$work/vegas.so "$python" -B "$test"
done
