#!/usr/bin/env bash
# The .deb holds a working installation, and depends on what the command links but on nothing optional.
source "$(dirname "$0")/common.sh"

command -v dpkg-shlibdeps >/dev/null || skip "dpkg-dev is not installed"
dpkg-query --search "$(realpath "$CXX")" >/dev/null 2>&1 || skip "a .deb needs Debian's own compiler and libraries"
cpack --config "$BUILD/CPackConfig.cmake" -B "$work"
depends=$(dpkg-deb --field fmsim_*.deb Depends)
echo "Depends: $depends"
for needed in 'libc6 (' 'libstdc++6 (' libmetis5 libyaml-cpp0 libfmt-dev libssl-dev; do
    [[ $depends == *"$needed"* ]] || fail "Depends lacks $needed"
done
[[ ! $depends =~ ns3|mpi|fabric ]] || fail "Depends names something optional"
# Debian's policy, 5.6.2: a name, and an address in angle brackets.
[[ $(dpkg-deb --field fmsim_*.deb Maintainer) =~ ^[^\<\>]+\ \<[a-z]+@example\.org\>$ ]] || fail "Maintainer has no address"

dpkg-deb --extract fmsim_*.deb root
runs_a_scenario root/usr/bin/fmsim root/usr/share/fmsim/examples
links_with_pkg_config "$work/root/usr"
