#include "fm/tcp/address.h"

#include <fmsim/fm/error.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <ifaddrs.h>
#include <net/if.h>
#include <netdb.h>
#include <strings.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <memory>
#include <set>
#include <sstream>

#include "fm/descriptor.h"

namespace fmsim::fm::tcp {
namespace {

Address numeric(const sockaddr* address) {
    std::array<char, NI_MAXHOST> host = {};
    std::array<char, NI_MAXSERV> port = {};
    const socklen_t length = address->sa_family == AF_INET ? sizeof(sockaddr_in) : sizeof(sockaddr_in6);
    if (::getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                      NI_NUMERICHOST | NI_NUMERICSERV) != 0)
        return {};
    std::string_view number = host.data();
    // This is how a socket for both families shows an IPv4 address.
    if (constexpr std::string_view mapped = "::ffff:"; number.starts_with(mapped)) number.remove_prefix(mapped.size());
    return {std::string(number), static_cast<std::uint16_t>(std::stoi(port.data()))};
}

Address address_by(int (*query)(int, sockaddr*, socklen_t*), int socket) {
    sockaddr_storage storage{};
    socklen_t length = sizeof storage;
    auto* address = reinterpret_cast<sockaddr*>(&storage);
    return query(socket, address, &length) == 0 ? numeric(address) : Address();
}

bool is_link_local(const std::string& number) { return number.starts_with("fe80:"); }
bool is_loopback(const std::string& number) { return number.starts_with("127.") || number == "::1"; }

struct Interface {
    std::string name;
    std::string address;
};

/// An entry for each address of the interfaces that are up: IPv4 first, and link-local IPv6 last.
std::vector<Interface> interfaces() {
    ifaddrs* list = nullptr;
    checked(::getifaddrs(&list), "cannot list the network interfaces");
    std::vector<Interface> result;
    for (const int family : {AF_INET, AF_INET6}) {
        for (const ifaddrs* entry = list; entry != nullptr; entry = entry->ifa_next) {
            if (entry->ifa_addr != nullptr && entry->ifa_addr->sa_family == family && (entry->ifa_flags & IFF_UP) != 0)
                result.push_back({entry->ifa_name, numeric(entry->ifa_addr).host});
        }
    }
    ::freeifaddrs(list);
    std::stable_partition(result.begin(), result.end(),
                          [](const Interface& interface) { return !is_link_local(interface.address); });
    return result;
}

void add_once(std::vector<std::string>& list, const std::string& entry) {
    if (std::ranges::count(list, entry) == 0) list.push_back(entry);
}

}  // namespace

Address Address::parse(const std::string& text) {
    const std::size_t colon = text.rfind(':');
    Address address{text.substr(0, colon)};
    if (address.host.starts_with('[') && address.host.ends_with(']'))
        address.host = address.host.substr(1, address.host.size() - 2);
    const char* end = text.data() + text.size();
    if (colon == std::string::npos || address.host.empty() ||
        std::from_chars(text.data() + colon + 1, end, address.port).ptr != end || address.port == 0)
        throw Error(ErrorCode::bad_setup, fmt::format("\"{}\" is not HOST:PORT, with a port from 1 to 65535", text));
    return address;
}

std::string Address::text() const {
    return is_ipv6() ? fmt::format("[{}]:{}", host, port) : fmt::format("{}:{}", host, port);
}

Addresses at_port(const std::vector<std::string>& hosts, std::uint16_t port) {
    Addresses addresses;
    for (const std::string& host : hosts) addresses.push_back({host, port});
    return addresses;
}

Addresses parse_addresses(const std::string& list) {
    Addresses addresses;
    std::istringstream entries(list + ',');
    for (std::string entry; std::getline(entries, entry, ',');) {
        const Address address = Address::parse(entry);
        if (std::ranges::count(addresses, address) == 0) addresses.push_back(address);
    }
    return addresses;
}

std::string text_of(const Addresses& addresses) {
    std::string list;
    for (const Address& address : addresses) list.append(list.empty() ? "" : ",").append(address.text());
    return list;
}

Address local_address(int socket) { return address_by(::getsockname, socket); }
Address remote_address(int socket) { return address_by(::getpeername, socket); }

std::vector<std::string> resolve(const std::string& host) {
    const addrinfo wanted{.ai_socktype = SOCK_STREAM};
    addrinfo* list = nullptr;
    std::vector<std::string> numbers;
    if (::getaddrinfo(host.c_str(), nullptr, &wanted, &list) != 0) return numbers;
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(list, ::freeaddrinfo);
    for (const addrinfo* entry = list; entry != nullptr; entry = entry->ai_next) {
        const std::string number = numeric(entry->ai_addr).host;
        if (!is_link_local(number) || number != without_interface(number)) {
            add_once(numbers, number);
            continue;
        }
        for (const Interface& interface : interfaces()) {
            if (is_link_local(interface.address)) add_once(numbers, number + '%' + interface.name);
        }
    }
    return numbers;
}

std::string without_interface(const std::string& number) { return number.substr(0, number.find('%')); }

std::vector<std::string> outward_addresses() {
    // A host of containers may have hundreds, which lead only to those.
    constexpr std::size_t most = 16;
    std::vector<std::string> numbers;
    for (const Interface& interface : interfaces()) {
        if (numbers.size() < most && !is_loopback(interface.address))
            add_once(numbers, without_interface(interface.address));
    }
    return numbers;
}

std::string interface_address(const std::string& name) {
    std::set<std::string> names;
    for (const Interface& interface : interfaces()) {
        if (interface.name == name) return interface.address;
        names.insert(interface.name);
    }
    throw Error(ErrorCode::bad_setup, fmt::format("{} has no interface \"{}\" with an address; it has {}", host_name(),
                                                  name, fmt::join(names, ", ")));
}

bool is_own_address(const std::string& number) {
    return is_loopback(number) || std::ranges::count(interfaces(), number, &Interface::address) > 0;
}

bool is_this_machine(const std::string& host) {
    if (const std::vector<std::string> numbers = resolve(host); !numbers.empty())
        return std::ranges::any_of(numbers, is_own_address);
    const auto is = [&](const std::string& name) { return ::strcasecmp(host.c_str(), name.c_str()) == 0; };
    const std::string own = host_name();
    return is("localhost") || is(own) || is(own.substr(0, own.find('.')));
}

std::string host_name() {
    std::array<char, 256> name = {};
    ::gethostname(name.data(), name.size() - 1);
    return name.data();
}

}  // namespace fmsim::fm::tcp
