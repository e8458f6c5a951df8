// A sealed message is its sender's count of them, the ciphertext, and the tag of ChaCha20-Poly1305 (RFC 8439).
#include "fm/sealer.h"

#include <sodium.h>

#include "fm/engine.h"

namespace fmsim::fm {
namespace {

using Count = std::uint64_t;
constexpr std::size_t overhead_bytes = sizeof(Count) + crypto_aead_chacha20poly1305_IETF_ABYTES;

using Nonce = std::array<unsigned char, crypto_aead_chacha20poly1305_IETF_NPUBBYTES>;

/// No two messages of a job have the same.
Nonce nonce_of(int from, int to, const void* count) {
    static_assert(max_ranks <= UINT16_MAX);
    const std::array ranks{static_cast<std::uint16_t>(from), static_cast<std::uint16_t>(to)};
    Nonce nonce;
    static_assert(sizeof nonce == sizeof ranks + sizeof(Count));
    std::memcpy(nonce.data(), ranks.data(), sizeof ranks);
    std::memcpy(nonce.data() + sizeof ranks, count, sizeof(Count));
    return nonce;
}

unsigned char* chars(std::byte* bytes) { return reinterpret_cast<unsigned char*>(bytes); }
const unsigned char* chars(const std::byte* bytes) { return reinterpret_cast<const unsigned char*>(bytes); }

}  // namespace

Sealer::Sealer(const JobKey& key, int rank, std::vector<bool> exposed)
    : key_(key), rank_(rank), exposed_(std::move(exposed)) {}

std::vector<std::byte> Sealer::seal(int to, ByteView plain) {
    std::vector<std::byte> sealed(plain.size() + overhead_bytes);
    const Count count = sealed_++;
    std::memcpy(sealed.data(), &count, sizeof count);
    crypto_aead_chacha20poly1305_ietf_encrypt(chars(sealed.data() + sizeof count), nullptr, chars(plain.data()),
                                              plain.size(), nullptr, 0, nullptr, nonce_of(rank_, to, &count).data(),
                                              key_.bytes().data());
    return sealed;
}

std::vector<std::byte> Sealer::open(int from, ByteView sealed) const {
    if (sealed.size() >= overhead_bytes) {
        const ByteView body = sealed.subspan(sizeof(Count));
        std::vector<std::byte> plain(sealed.size() - overhead_bytes);
        if (crypto_aead_chacha20poly1305_ietf_decrypt(
                chars(plain.data()), nullptr, nullptr, chars(body.data()), body.size(), nullptr, 0,
                nonce_of(from, rank_, sealed.data()).data(), key_.bytes().data()) == 0)
            return plain;
    }
    throw PeerUnreachable(from, "a private message from it was changed on the way");
}

void Endpoint::send_private(int rank, int handler, std::span<const std::byte> bytes, int src_id, int dest_id) {
    check_rank(rank, size());
    Sealer* sealer = engine_->sealer_;
    if (sealer == nullptr || !sealer->covers(rank)) return send(rank, handler, bytes, src_id, dest_id);
    send(rank, handler, sealer->seal(rank, bytes), src_id, dest_id);
}

void Endpoint::receive_private(const Message& message, std::vector<std::byte>& bytes) try {
    const auto append = [&](ByteView more) { bytes.insert(bytes.end(), more.begin(), more.end()); };
    const Sealer* sealer = engine_->sealer_;
    if (sealer == nullptr || !sealer->covers(message.source())) return append(message.unread());
    append(sealer->open(message.source(), message.unread()));
} catch (const PeerUnreachable& peer) {
    engine_->supervisor_.lose(peer);
}

}  // namespace fmsim::fm
