#include "fm/gm/fabric/provider.h"

#include <fmt/format.h>
#include <netdb.h>
#include <rdma/fi_errno.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>
#include <optional>
#include <string_view>

#include "fm/gm/fabric/kallsyms.h"
#include "fm/shared_library.h"

namespace fmsim::fm::gm {
namespace {

/// Best first. Only the first two are used without being named: shm stays within a machine, and sockets is deprecated.
/// psm3 also runs on plain sockets (fi_psm3(7)), and verbs reaches its hardware too.
constexpr std::array<std::string_view, 7> software_providers{"net", "tcp", "shm", "sm2", "sockets", "lnx", "psm3"};
constexpr long trusted_software_providers = 2;

/// Sets what libfabric reads while it loads, unless the user has.
void set_environment_defaults() {
    // The PSM libraries otherwise take over SIGINT and SIGTERM, and exit.
    setenv("IPATH_NO_BACKTRACE", "1", 0);
    setenv("HFI_NO_BACKTRACE", "1", 0);
    // A port has few packets in flight, and rxm's default queues cost 70 MB more.
    setenv("FI_OFI_RXM_RX_SIZE", "256", 0);
    setenv("FI_OFI_RXM_TX_SIZE", "256", 0);
    setenv("FI_OFI_RXM_MSG_RX_SIZE", "128", 0);
}

ProviderInfo requirements(const Libfabric& library) {
    ProviderInfo hints(library.dupinfo(nullptr), library.freeinfo);
    if (!hints) throw std::bad_alloc();
    hints->caps = FI_TAGGED;
    hints->mode = FI_CONTEXT | FI_CONTEXT2;
    hints->ep_attr->type = FI_EP_RDM;
    hints->tx_attr->msg_order = hints->rx_attr->msg_order = FI_ORDER_SAS;
    hints->domain_attr->threading = FI_THREAD_DOMAIN;
    hints->domain_attr->resource_mgmt = FI_RM_ENABLED;
    hints->domain_attr->mr_mode = FI_MR_LOCAL | FI_MR_VIRT_ADDR | FI_MR_ALLOCATED | FI_MR_PROV_KEY | FI_MR_ENDPOINT;
    return hints;
}

/// Nothing for a provider whose addresses are not IP addresses.
std::optional<std::string> source_ip(const fi_info& info) {
    const bool is_ip =
        info.addr_format == FI_SOCKADDR || info.addr_format == FI_SOCKADDR_IN || info.addr_format == FI_SOCKADDR_IN6;
    if (!is_ip) return std::nullopt;
    char text[NI_MAXHOST] = "";
    getnameinfo(static_cast<const sockaddr*>(info.src_addr), static_cast<socklen_t>(info.src_addrlen), text,
                sizeof text, nullptr, 0, NI_NUMERICHOST);
    return text;
}

bool is_loopback_or_link_local(std::string_view ip) {
    return ip.starts_with("127.") || ip == "::1" || ip.starts_with("fe80:");
}

/// Lower is better; nothing for a provider that must not be used.
std::optional<long> cost(const fi_info& info, const FabricOptions& options, bool named_by_user) {
    const std::string_view layers = info.fabric_attr->prov_name;  // As in "verbs;ofi_rxm".
    // rxd, which makes datagrams reliable, loses messages under load. The address tables of libfabric's upper layers
    // take only IP addresses for those of sockets, and verbs offers native ones as well.
    if (layers.find("ofi_rxd") != layers.npos || info.addr_format == FI_SOCKADDR_IB) return std::nullopt;

    const std::string ip = source_ip(info).value_or(options.local_ip);
    const auto software = std::ranges::find(software_providers, layers.substr(0, layers.find(';')));
    if (software == software_providers.end()) {
        if (ip == options.local_ip) return 0;
        // A fabric usually has addresses of its own, beside the Ethernet on which the job starts. All ranks must choose
        // the same kind.
        if (is_loopback_or_link_local(ip)) return std::nullopt;
        return ip.find(':') == ip.npos ? 1 : 2;
    }
    const long position = software - software_providers.begin();
    const bool allowed = named_by_user || (options.allow_software && position < trusted_software_providers);
    if (!allowed || ip != options.local_ip) return std::nullopt;
    return 3 + position;
}

}  // namespace

Libfabric::Libfabric() {
    set_environment_defaults();
    const SharedLibrary library("libfabric.so.1");
    getinfo = library.function<decltype(fi_getinfo)>("fi_getinfo");
    dupinfo = library.function<decltype(fi_dupinfo)>("fi_dupinfo");
    freeinfo = library.function<decltype(fi_freeinfo)>("fi_freeinfo");
    fabric = library.function<decltype(fi_fabric)>("fi_fabric");
    strerror = library.function<decltype(fi_strerror)>("fi_strerror");
}

void Libfabric::check(long result, const char* call) const {
    if (result < 0) throw std::runtime_error(fmt::format("{} failed: {}", call, strerror(static_cast<int>(-result))));
}

std::vector<const fi_info*> usable_offers(const fi_info* offers, const FabricOptions& options, bool named) {
    std::multimap<long, const fi_info*> by_cost;
    for (const fi_info* offer = offers; offer; offer = offer->next) {
        if (const auto offer_cost = cost(*offer, options, named)) by_cost.emplace(*offer_cost, offer);
    }
    std::vector<const fi_info*> usable;
    for (const auto& [offer_cost, offer] : by_cost) usable.push_back(offer);
    return usable;
}

std::vector<ProviderInfo> find_providers(const Libfabric& library, const FabricOptions& options) {
    const KallsymsHidden hidden(reinterpret_cast<void*>(library.getinfo));
    fi_info* first = nullptr;
    const int result = library.getinfo(FI_VERSION(1, 9), nullptr, nullptr, 0, requirements(library).get(), &first);
    if (result != -FI_ENODATA) library.check(result, "fi_getinfo");
    const ProviderInfo offers(first, library.freeinfo);

    // libfabric has applied FI_PROVIDER already. A list that starts with ^ only excludes.
    const char* filter = std::getenv("FI_PROVIDER");
    const bool named = filter && *filter && *filter != '^';
    std::vector<ProviderInfo> providers;
    for (const fi_info* offer : usable_offers(first, options, named)) {
        if (!providers.emplace_back(library.dupinfo(offer), library.freeinfo)) throw std::bad_alloc();
    }
    if (!providers.empty()) return providers;
    if (named)
        throw std::runtime_error(
            fmt::format("FI_PROVIDER={} offers no reliable endpoint at {} (those that need ofi_rxd do not count)",
                        filter, options.local_ip));
    throw std::runtime_error(options.allow_software ? "libfabric has no provider at " + options.local_ip
                                                    : "libfabric finds no fabric hardware");
}

}  // namespace fmsim::fm::gm
