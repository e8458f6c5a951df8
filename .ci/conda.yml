# The newest compiler and libraries, for `./dev test --preset conda`. No version is pinned, on purpose.
channels: [conda-forge]
dependencies:
  - catch2
  - cli11
  - cmake
  - fmt
  - gcc
  - gxx
  - libboost-devel
  - libsodium
  - metis
  - ninja
  - nlohmann_json
  - openssl
  - pugixml
  - yaml-cpp
  - zlib
