#include "fm/tcp/greeting.h"

#include <fmt/format.h>

namespace fmsim::fm::tcp {

Greeting::Greeting(Descriptor socket, const Tls& tls, int own_rank, int expected)
    : stream_(std::move(socket), tls, expected == any ? Stream::Role::acceptor : Stream::Role::caller),
      own_{.from = own_rank, .to = expected} {}

// A new connection always has room for the few bytes that are said here.
bool Greeting::advance() {
    if (!authenticated_) {
        if (!stream_.handshake()) return false;
        authenticated_ = true;
        say(bytes_of(own_));
    }
    if (heard_bytes_ < sizeof theirs_) {
        heard_bytes_ += stream_.read(std::as_writable_bytes(std::span(&theirs_, 1)).subspan(heard_bytes_));
        if (heard_bytes_ < sizeof theirs_) return false;
        check_hello();
    }
    std::byte chosen{};
    return chooses() || stream_.read({&chosen, 1}) == 1;
}

void Greeting::check_hello() const {
    if (theirs_.version != own_.version)
        throw WrongPeer(fmt::format("it speaks protocol version {}, not {}", theirs_.version, own_.version));
    if ((own_.to != any && own_.to != theirs_.from) || (theirs_.to != any && theirs_.to != own_.from))
        throw WrongPeer(fmt::format("rank {} listens there", theirs_.from));
}

Stream Greeting::keep() {
    if (chooses()) say(bytes_of(std::byte{1}));
    return std::move(stream_);
}

}  // namespace fmsim::fm::tcp
