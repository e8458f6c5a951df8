#include "fm/tcp/stream.h"

#include <fmsim/fm/error.h>
#include <openssl/err.h>
#include <openssl/ssl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <optional>

#include "fm/frame_stream.h"

namespace fmsim::fm::tcp {
namespace {

constexpr std::string_view key_identity = "fmsim";
/// TLS_AES_128_GCM_SHA256, which every implementation has, and processors are fastest at.
constexpr std::array<unsigned char, 2> cipher_suite{0x13, 0x01};
constexpr std::size_t record_bytes = SSL3_RT_MAX_PLAIN_LENGTH;
/// Records are sent and received together up to about this much: a system call costs as much as encrypting one.
constexpr std::size_t burst_bytes = 4 * record_bytes;
/// OpenSSL leaves it to us to change keys within the limit of 2^24.5 records (RFC 8446, section 5.5).
constexpr unsigned records_per_key = 1 << 12;

std::string last_tls_error() {
    const char* reason = ERR_reason_error_string(ERR_peek_error());
    ERR_clear_error();
    return reason != nullptr ? reason : "no reason is given";
}

template <class Result>
Result required(Result result) {
    if (!result) throw std::runtime_error("OpenSSL cannot start TLS 1.3: " + last_tls_error());
    return result;
}

SSL_SESSION* session_of_key(SSL* ssl) {
    const auto& key = static_cast<const JobKey*>(SSL_CTX_get_app_data(SSL_get_SSL_CTX(ssl)))->bytes();
    SSL_SESSION* session = SSL_SESSION_new();
    if (session != nullptr && SSL_SESSION_set1_master_key(session, key.data(), key.size()) == 1 &&
        SSL_SESSION_set_cipher(session, SSL_CIPHER_find(ssl, cipher_suite.data())) == 1 &&
        SSL_SESSION_set_protocol_version(session, TLS1_3_VERSION) == 1)
        return session;
    SSL_SESSION_free(session);
    return nullptr;
}

int offer_key(SSL* ssl, const EVP_MD*, const unsigned char** identity, std::size_t* length, SSL_SESSION** session) {
    *identity = reinterpret_cast<const unsigned char*>(key_identity.data());
    *length = key_identity.size();
    return (*session = session_of_key(ssl)) != nullptr;
}

int find_key(SSL* ssl, const unsigned char*, std::size_t, SSL_SESSION** session) {
    return (*session = session_of_key(ssl)) != nullptr;
}

/// Nothing for a call that only has to be made again.
std::optional<StreamBroken> failure_of(int error) {
    if (error == EAGAIN || error == EINTR) return std::nullopt;
    if (error == 0 || error == ECONNRESET || error == EPIPE)
        return StreamBroken(StreamBroken::hung_up, "its connection closed");
    return StreamBroken(StreamBroken::network, std::generic_category().message(error));
}

}  // namespace

Tls::Tls(const JobKey& key) : key_(key) {
    // A job may still be in use while the process exits.
    required(OPENSSL_init_ssl(OPENSSL_INIT_NO_ATEXIT, nullptr));
    context_ = required(SSL_CTX_new(TLS_method()));
    SSL_CTX_set_min_proto_version(context_, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(context_, "TLS_AES_128_GCM_SHA256");
    // Each pair of ranks makes a key exchange, and a system's first choice may cost several times as much. Where these
    // curves are not available, as in FIPS mode, the system's choice stands.
    SSL_CTX_set1_groups_list(context_, "X25519:P-256");
    SSL_CTX_set_app_data(context_, &key_);
    SSL_CTX_set_psk_use_session_callback(context_, offer_key);
    SSL_CTX_set_psk_find_session_callback(context_, find_key);
    SSL_CTX_set_num_tickets(context_, 0);
    SSL_CTX_set_mode(context_, SSL_MODE_RELEASE_BUFFERS);
}

Tls::~Tls() { SSL_CTX_free(context_); }

struct Stream::State {
    explicit State(Descriptor connected) : socket(std::move(connected)) {}
    ~State() { SSL_free(ssl); }

    std::size_t send(std::span<const ByteView> parts) const {
        std::array<iovec, 64> pieces;
        msghdr message{.msg_iov = pieces.data(), .msg_iovlen = std::min(parts.size(), pieces.size())};
        for (std::size_t index = 0; index < message.msg_iovlen; ++index)
            pieces[index] = {const_cast<std::byte*>(parts[index].data()), parts[index].size()};
        constexpr int flags = MSG_DONTWAIT | MSG_NOSIGNAL;
        const ssize_t count = parts.size() == 1 ? ::send(socket.get(), parts[0].data(), parts[0].size(), flags)
                                                : ::sendmsg(socket.get(), &message, flags);
        if (count >= 0) return count;
        if (const std::optional<StreamBroken> failure = failure_of(errno)) throw StreamBroken(*failure);
        return 0;
    }

    /// Leaves a failure in `end`: OpenSSL calls this, and the peer's last words come first.
    std::size_t receive(void* room, std::size_t size) {
        const ssize_t count = ::recv(socket.get(), room, size, MSG_DONTWAIT);
        if (count <= 0 && !end) end = failure_of(count == 0 ? 0 : errno);
        return std::max<ssize_t>(count, 0);
    }

    /// Of an OpenSSL call that did not succeed. Returns if it only waits for bytes.
    void check(int result) const {
        if (SSL_get_error(ssl, result) == SSL_ERROR_WANT_READ) return;
        // OpenSSL 3.0 answers a wrong key with the first of these, and later ones with the second, as the RFC asks.
        const int reason = ERR_GET_REASON(ERR_peek_error());
        const bool refused = reason == SSL_R_SSLV3_ALERT_ILLEGAL_PARAMETER || reason == SSL_R_TLSV1_ALERT_DECRYPT_ERROR;
        throw StreamBroken(refused ? StreamBroken::other_key : StreamBroken::bad_tls,
                           "its encrypted connection was changed on the way (" + last_tls_error() + ")");
    }

    /// How OpenSSL reaches the socket. Its own way would raise SIGPIPE, and make a system call for each record.
    static BIO_METHOD* make_io() {
        BIO_METHOD* io = required(BIO_meth_new(BIO_TYPE_SOURCE_SINK, "fmsim"));
        BIO_meth_set_ctrl(io, [](BIO*, int request, long, void*) -> long { return request == BIO_CTRL_FLUSH; });
        BIO_meth_set_write(io, [](BIO* bio, const char* bytes, int size) {
            static_cast<State*>(BIO_get_data(bio))->unsent.append(std::as_bytes(std::span(bytes, size)));
            return size;
        });
        BIO_meth_set_read(io, [](BIO* bio, char* room, int size) {
            State& state = *static_cast<State*>(BIO_get_data(bio));
            const int count = state.drained ? 0 : static_cast<int>(state.receive(room, size));
            state.drained = count < size;
            BIO_clear_retry_flags(bio);
            if (count == 0) BIO_set_retry_read(bio);
            return count > 0 ? count : -1;
        });
        return io;
    }

    const pid_t process = ::getpid();
    Descriptor socket;
    SSL* ssl = nullptr;
    ByteQueue unsent;  ///< Records.
    std::optional<StreamBroken> end;
    unsigned records = 0;
    bool drained = false;  ///< The socket has given all that it had during this call.
    bool unread = false;
};

Stream::Stream(Descriptor socket) : state_(std::make_unique<State>(std::move(socket))) {}

Stream::Stream(Descriptor socket, const Tls& tls, Role role) : Stream(std::move(socket)) {
    static const BIO_METHOD* const io = State::make_io();
    SSL* ssl = state_->ssl = required(SSL_new(tls.context_));
    BIO* bio = required(BIO_new(io));
    BIO_set_data(bio, state_.get());
    BIO_set_init(bio, 1);
    SSL_set_bio(ssl, bio, bio);
    role == Role::caller ? SSL_set_connect_state(ssl) : SSL_set_accept_state(ssl);
}

Stream::Stream(Stream&& other) noexcept = default;
Stream::~Stream() = default;

int Stream::descriptor() const { return state_->socket.get(); }
bool Stream::has_unsent() const { return !state_->unsent.empty(); }
bool Stream::has_unread() const { return state_->unread; }
void Stream::use(BufferPool& pool) { state_->unsent.use(pool); }

bool Stream::handshake() {
    State& state = *state_;
    state.drained = false;
    ERR_clear_error();
    const int result = SSL_do_handshake(state.ssl);
    if (state.end) throw StreamBroken(*state.end);
    flush();  // Also the alert that tells a caller why it is refused.
    if (result != 1) state.check(result);
    // An end that passes over the key may complete the handshake with a certificate instead.
    if (result == 1 && SSL_session_reused(state.ssl) != 1)
        throw StreamBroken(StreamBroken::bad_tls, "it has not proved that it has the job key");
    return result == 1;
}

void Stream::end_tls() {
    SSL_free(std::exchange(state_->ssl, nullptr));
    state_->unread = false;
}

void Stream::read_ahead() {
    if (state_->ssl == nullptr) return;
    SSL_set_read_ahead(state_->ssl, 1);
    SSL_set_default_read_buffer_len(state_->ssl, burst_bytes + record_bytes);
}

std::size_t Stream::write(std::span<const ByteView> parts) {
    State& state = *state_;
    if (state.ssl == nullptr) return state.send(parts);
    // A copy of this state would use the rank's own nonces again, which gives away the texts of both.
    if (::getpid() != state.process) throw Error(ErrorCode::bad_call, "a helper that a rank has forked must not send");
    ERR_clear_error();
    std::size_t taken = 0;
    for (ByteView part : parts) {
        while (!part.empty()) {
            if (state.unsent.size() >= burst_bytes) flush();
            if (state.unsent.size() >= burst_bytes) return taken;
            if (++state.records % records_per_key == 0) SSL_key_update(state.ssl, SSL_KEY_UPDATE_NOT_REQUESTED);
            const int count = SSL_write(state.ssl, part.data(), static_cast<int>(std::min(part.size(), record_bytes)));
            if (count <= 0) {
                state.check(count);
                return taken;
            }
            part = part.subspan(count);
            taken += count;
        }
    }
    flush();
    return taken;
}

bool Stream::flush() {
    if (!has_unsent()) return false;
    const ByteView records = state_->unsent.bytes();
    const std::size_t count = state_->send({&records, 1});
    state_->unsent.drop(count);
    return count > 0;
}

std::size_t Stream::read(std::span<std::byte> room) {
    State& state = *state_;
    std::size_t count = 0;
    if (state.ssl == nullptr) {
        count = state.receive(room.data(), room.size());
    } else {
        state.drained = false;
        ERR_clear_error();
        std::size_t more = 0;
        while (count < room.size() && SSL_read_ex(state.ssl, &room[count], room.size() - count, &more) == 1)
            count += more;
        if (count < room.size()) state.check(0);
        state.unread = count == room.size() && SSL_has_pending(state.ssl) == 1;
    }
    if (count == 0 && state.end) throw StreamBroken(*state.end);
    return count;
}

}  // namespace fmsim::fm::tcp
