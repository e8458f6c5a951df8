#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace fmsim::fm::tcp {

inline constexpr const char* loopback = "127.0.0.1";
/// To listen on it is to listen on every interface.
inline constexpr const char* anywhere = "::";

struct Address {
    std::string host;  ///< A name or a number.
    std::uint16_t port = 0;

    /// From HOST:PORT or [IPV6]:PORT. Anything else is a bad_setup.
    static Address parse(const std::string& text);
    std::string text() const;
    bool operator==(const Address&) const = default;
    bool is_ipv6() const { return host.find(':') != std::string::npos; }
};

/// The ways to one listener, the best first.
using Addresses = std::vector<Address>;

Addresses at_port(const std::vector<std::string>& hosts, std::uint16_t port);
/// From one or more addresses, with commas between them.
Addresses parse_addresses(const std::string& list);
std::string text_of(const Addresses& addresses);

/// The host is empty if the socket has no such end.
Address local_address(int socket);
Address remote_address(int socket);

/// The numbers that a name or a number stands for, which may be none. A link-local number that names no interface
/// gives one for each of this machine's.
std::vector<std::string> resolve(const std::string& host);
/// A link-local number without its interface, whose name means nothing on another machine.
std::string without_interface(const std::string& number);

/// The numbers at which other machines may reach this one: IPv4 first, and link-local IPv6 last, without interfaces.
std::vector<std::string> outward_addresses();
/// An interface's first number, in the same order. It is a bad_setup if there is none.
std::string interface_address(const std::string& name);
/// Whether the number is one of loopback or of an interface.
bool is_own_address(const std::string& number);
/// Whether `host` resolves to this machine or, where it resolves to nothing, is this machine's name.
bool is_this_machine(const std::string& host);
std::string host_name();

}  // namespace fmsim::fm::tcp
