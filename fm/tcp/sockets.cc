#include "fm/tcp/sockets.h"

#include <fmsim/fm/error.h>
#include <fmt/format.h>
#include <netdb.h>
#include <netinet/tcp.h>

#include <memory>

namespace fmsim::fm::tcp {
namespace {

constexpr int socket_flags = SOCK_NONBLOCK | SOCK_CLOEXEC;

void set_option(const Descriptor& socket, int level, int name, int value) {
    ::setsockopt(socket.get(), level, name, &value, sizeof value);
}

/// Opens a socket of the family of a numeric address, and applies bind or connect.
Descriptor open_socket(const Address& address, int (*apply)(int, const sockaddr*, socklen_t)) {
    const addrinfo wanted{.ai_flags = AI_NUMERICHOST | AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
    addrinfo* found = nullptr;
    if (::getaddrinfo(address.host.c_str(), std::to_string(address.port).c_str(), &wanted, &found) != 0)
        throw std::system_error(std::make_error_code(std::errc::address_not_available));
    const std::unique_ptr<addrinfo, void (*)(addrinfo*)> owned(found, ::freeaddrinfo);
    Descriptor socket(checked(::socket(found->ai_family, SOCK_STREAM | socket_flags, 0), "cannot open a socket"));
    set_option(socket, SOL_SOCKET, SO_REUSEADDR, 1);
    // An accepted socket inherits this from its listener.
    set_option(socket, IPPROTO_TCP, TCP_NODELAY, 1);
    if (address.is_ipv6()) set_option(socket, IPPROTO_IPV6, IPV6_V6ONLY, 0);
    if (apply(socket.get(), found->ai_addr, found->ai_addrlen) != 0 && errno != EINPROGRESS)
        throw std::system_error(errno, std::generic_category());
    return socket;
}

Descriptor bind_to(Address address) {
    if (address.host == "localhost") address.host = loopback;
    if (!is_own_address(address.host)) {
        const bool has_ipv6 = bool(Descriptor(::socket(AF_INET6, SOCK_STREAM | socket_flags, 0)));
        address.host = has_ipv6 ? anywhere : "0.0.0.0";
    }
    return open_socket(address, ::bind);
}

[[noreturn]] void refuse_port(const Address& address, const std::error_code& cause) {
    throw Error(ErrorCode::bad_setup, fmt::format("cannot listen on {}: {}", address.text(), cause.message()));
}

}  // namespace

Descriptor reserve_port(const Address& address) try {
    return bind_to(address);
} catch (const std::system_error& error) {
    refuse_port(address, error.code());
}

Descriptor listen_on(const Address& address) {
    Descriptor socket = reserve_port(address);
    if (::listen(socket.get(), SOMAXCONN) != 0) refuse_port(address, {errno, std::generic_category()});
    return socket;
}

Descriptor accept_caller(const Descriptor& listener) {
    Descriptor socket(::accept4(listener.get(), nullptr, nullptr, socket_flags));
    // Other errors concern one caller (accept(2), "Error handling"). These would come again at once.
    if (!socket && (errno == EMFILE || errno == ENFILE || errno == ENOBUFS || errno == ENOMEM))
        throw std::system_error(errno, std::generic_category(), "cannot accept a rank");
    return socket;
}

Descriptor start_call(const Address& address) { return open_socket(address, ::connect); }

}  // namespace fmsim::fm::tcp
