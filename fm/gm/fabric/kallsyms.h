#pragma once

#include <cstdint>

namespace fmsim::fm::gm {

/// While this lives, libfabric finds no /proc/kallsyms, provided that the machine has no RDMA device.
///
/// As it starts, its verbs provider searches that file, to learn whether a NIC could reach a GPU's memory. It does so
/// before it looks for a NIC, and no setting stops it (VERBS_INI in 1.17's fi_verbs.c). The kernel needs a tenth of a
/// second to write the file, which is most of a rank's start. So libfabric's own reference to fopen is redirected for
/// the time being; no other library is affected. Where that fails, the start is only slower.
class KallsymsHidden {
public:
    /// `function` is any of libfabric's.
    explicit KallsymsHidden(void* function);
    KallsymsHidden(const KallsymsHidden&) = delete;
    ~KallsymsHidden();

private:
    const std::uintptr_t* reference_ = nullptr;
    std::uintptr_t original_ = 0;
};

}  // namespace fmsim::fm::gm
