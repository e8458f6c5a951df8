// Choosing among what libfabric offers. The offers of hardware are made up.
#include "fm/gm/fabric/provider.h"

#include <netdb.h>

#include <cstring>
#include <list>

#include "fm/gm/fabric/wire.h"
#include "tests/support/catch.h"

namespace fmsim::fm::gm {
namespace {

using Names = std::vector<std::string>;

class Offers {
public:
    /// `ip` is empty for a format that has none.
    void add(const std::string& provider, std::uint32_t format, const std::string& ip = {}) {
        fi_info* last = offers_.empty() ? nullptr : &offers_.back().info;
        Offer& offer = offers_.emplace_back(Offer{provider, provider + " " + ip});
        offer.fabric.prov_name = offer.provider.data();
        offer.fabric.name = offer.name.data();
        offer.info.fabric_attr = &offer.fabric;
        offer.info.addr_format = format;
        if (last != nullptr) last->next = &offer.info;
        if (ip.empty()) return;
        const addrinfo numeric{.ai_flags = AI_NUMERICHOST};
        addrinfo* found = nullptr;
        REQUIRE(::getaddrinfo(ip.c_str(), nullptr, &numeric, &found) == 0);
        offer.info.src_addr = std::memcpy(&offer.address, found->ai_addr, found->ai_addrlen);
        offer.info.src_addrlen = found->ai_addrlen;
        ::freeaddrinfo(found);
    }

    Names usable(bool allow_software, bool named) const {
        Names names;
        for (const fi_info* info : usable_offers(&offers_.front().info, {"192.0.2.1", allow_software}, named))
            names.emplace_back(info->fabric_attr->name);
        return names;
    }

private:
    struct Offer {
        std::string provider, name;
        sockaddr_storage address{};
        fi_fabric_attr fabric{};
        fi_info info{};
    };
    std::list<Offer> offers_;
};

TEST_CASE("offers that cannot work are passed over, and the others are kept in order") {
    Offers offers;
    offers.add("verbs;ofi_rxm", FI_SOCKADDR_IB);
    offers.add("verbs;ofi_rxd", FI_ADDR_IB_UD);
    offers.add("udp;ofi_rxd", FI_SOCKADDR_IN, "192.0.2.1");
    offers.add("verbs;ofi_rxm", FI_SOCKADDR_IN6, "fe80::1");
    offers.add("verbs;ofi_rxm", FI_SOCKADDR_IN, "127.0.0.1");
    offers.add("tcp;ofi_rxm", FI_SOCKADDR_IN, "198.51.100.1");
    CHECK(offers.usable(true, true).empty());

    offers.add("tcp;ofi_rxm", FI_SOCKADDR_IN, "192.0.2.1");
    offers.add("verbs;ofi_rxm", FI_SOCKADDR_IN6, "2001:db8::1");
    offers.add("verbs;ofi_rxm", FI_SOCKADDR_IN, "198.51.100.1");
    offers.add("efa", FI_ADDR_EFA);
    Names best_first{"efa ", "verbs;ofi_rxm 198.51.100.1", "verbs;ofi_rxm 2001:db8::1"};
    CHECK(offers.usable(false, false) == best_first);
    best_first.emplace_back("tcp;ofi_rxm 192.0.2.1");
    CHECK(offers.usable(true, false) == best_first);
}

TEST_CASE("where the best provider does not open, the next is tried") {
    const Libfabric library;
    const auto broken = [&] {
        ProviderInfo provider = std::move(find_providers(library, {}).front());
        provider->fabric_attr->prov_name[0] = '?';
        return provider;
    };
    std::vector<ProviderInfo> providers = find_providers(library, {});
    const std::string best = providers.front()->fabric_attr->prov_name;
    providers.insert(providers.begin(), broken());
    const auto wire = open_wire(library, std::move(providers));
    CHECK(wire->address().provider.data() == best);

    const auto open_broken = [&] {
        std::vector<ProviderInfo> only;
        only.push_back(broken());
        open_wire(library, std::move(only));
    };
    CHECK_THROWS_WITH(open_broken(), ContainsSubstring("fi_fabric failed"));
}

}  // namespace
}  // namespace fmsim::fm::gm
