#include "fm/tcp/greeting.h"

#include <fmt/format.h>

namespace fmsim::fm::tcp {

Greeting::Greeting(Descriptor socket, const Tls& tls, int own_rank, int expected)
    : stream_(std::move(socket), tls, expected == any ? Stream::Role::acceptor : Stream::Role::caller),
      own_{.from = own_rank, .to = expected} {}

Greeting::Greeting(Descriptor socket, const JobKey& key, int own_rank, int expected)
    : stream_(std::move(socket)), own_{.from = own_rank, .to = expected}, plain_key_(&key) {}

bool Greeting::hear(std::span<std::byte> room, std::size_t& filled) {
    filled += stream_.read(room.subspan(filled));
    return filled == room.size();
}

bool Greeting::show_or_check_key() {
    if (own_.to != any) {
        say(bytes_of(plain_key_->bytes()));
        return true;
    }
    if (!hear(std::as_writable_bytes(std::span(shown_key_)), shown_bytes_)) return false;
    if (!plain_key_->matches(shown_key_)) throw WrongPeer("it has another key");
    return true;
}

// A new connection always has room for the few bytes that are said here.
bool Greeting::advance() {
    if (!authenticated_) {
        if (!(plain_key_ != nullptr ? show_or_check_key() : stream_.handshake())) return false;
        authenticated_ = true;
        say(bytes_of(own_));
    }
    if (heard_bytes_ < sizeof theirs_) {
        if (!hear(std::as_writable_bytes(std::span(&theirs_, 1)), heard_bytes_)) return false;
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
