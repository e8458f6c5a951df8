// Loading libfabric and choosing among its providers.
#pragma once

#include <rdma/fabric.h>

#include <memory>
#include <vector>

#include "fm/gm/mapper.h"

namespace fmsim::fm::gm {

/// The calls that libfabric exports; its other calls are inline. Loading takes a fifth of a second, so fmsim does not
/// link it.
struct Libfabric {
    /// Throws std::runtime_error where libfabric is not installed.
    Libfabric();

    /// Throws std::runtime_error if `result`, returned by `call`, is an error.
    void check(long result, const char* call) const;

    decltype(&fi_getinfo) getinfo;
    decltype(&fi_dupinfo) dupinfo;
    decltype(&fi_freeinfo) freeinfo;
    decltype(&fi_fabric) fabric;
    const char* (*strerror)(int);
};

using ProviderInfo = std::unique_ptr<fi_info, decltype(&fi_freeinfo)>;

/// Those of the linked list `offers` that may be used, best first. `named` says that the user chose them.
std::vector<const fi_info*> usable_offers(const fi_info* offers, const FabricOptions& options, bool named);

/// The providers of reliable, ordered, tagged messages, best first. Throws std::runtime_error if `options` admit none.
std::vector<ProviderInfo> find_providers(const Libfabric& library, const FabricOptions& options);

}  // namespace fmsim::fm::gm
