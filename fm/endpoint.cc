// The checks and the profiling of each call.
#include <fmsim/fm/endpoint.h>
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "fm/engine.h"

namespace fmsim::fm {
namespace {

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void refuse(ErrorCode code, const char* format, Values... values) {
    throw Error(code, fmt::vformat(format, fmt::make_format_args(values...)));
}

void check_handler(int handler) {
    if (handler < 0 || handler >= max_handlers)
        refuse(ErrorCode::bad_handler, "handler {} is not between 0 and {}", handler, max_handlers - 1);
}

void add(PeerCounters& sum, const PeerCounters& part) {
    sum.messages_sent += part.messages_sent;
    sum.bytes_sent += part.bytes_sent;
    sum.messages_received += part.messages_received;
    sum.bytes_received += part.bytes_received;
    sum.stalls += part.stalls;
    sum.blocked += part.blocked;
}

}  // namespace

void check_rank(int rank, int ranks) {
    if (rank < 0 || rank >= ranks) refuse(ErrorCode::bad_rank, "there is no rank {} in a job of {}", rank, ranks);
}

inline void Endpoint::Engine::check_may_call(const char* call) {
    supervisor_.check();
    if (finished_) refuse(ErrorCode::bad_call, "{} after the job has closed", call);
    if (open_to_ != any) refuse(ErrorCode::bad_call, "{} while a message is open", call);
}

inline void Endpoint::Engine::check_may_wait(const char* call) {
    check_may_call(call);
    if (in_handler_) refuse(ErrorCode::bad_call, "{} within a handler", call);
    waiting_call_ = call;
}

inline void Endpoint::Engine::check_may_send(int to, std::size_t length, int handler) {
    check_may_call("a new message");
    check_rank(to, size());
    check_handler(handler);
    if (length > max_message_bytes)
        refuse(ErrorCode::bad_length, "a message of {} bytes is past the limit of {}", length, max_message_bytes);
}

Endpoint::Endpoint(std::unique_ptr<Engine> engine) : engine_(std::move(engine)) {}
Endpoint::~Endpoint() = default;

int Endpoint::rank() const { return engine_->rank_; }
int Endpoint::size() const { return engine_->size(); }

bool Endpoint::shares_memory_with(int peer) const {
    check_rank(peer, size());
    return peer == rank() || engine_->peers_[peer].transport->shares_memory();
}

void Endpoint::set_handler(int id, Handler handler) {
    check_handler(id);
    if (engine_->in_handler_) refuse(ErrorCode::bad_call, "set_handler within a handler");
    engine_->handlers_[id] = std::move(handler);
    engine_->removed_handlers_[id] = false;
}

void Endpoint::remove_handler(int id) noexcept {
    if (id < 0 || id >= max_handlers) return;
    engine_->handlers_[id] = nullptr;
    engine_->removed_handlers_[id] = true;
}

int Endpoint::add_handler(Handler handler) {
    for (int id = max_handlers / 2; id < max_handlers; ++id) {
        if (engine_->handlers_[id]) continue;
        set_handler(id, std::move(handler));
        return id;
    }
    refuse(ErrorCode::bad_handler, "the limit of {} added handlers is reached", max_handlers / 2);
}

void Endpoint::begin_message(int rank, std::size_t length, int handler, int src_id, int dest_id) {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::begin_message, rank, length);
    engine.check_may_send(rank, length, handler);
    engine.open_to_ = rank;
    engine.open_ceiling_ = length;
    engine.open_header_ = {0, static_cast<std::uint16_t>(handler), FrameKind::message, src_id, dest_id};
    engine.open_parts_.clear();
    engine.open_parts_.push_back(bytes_of(engine.open_header_));
}

void Endpoint::send_piece(const void* bytes, std::size_t length) {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::send_piece, engine.open_to_, length);
    if (engine.open_to_ == any) refuse(ErrorCode::bad_call, "send_piece without begin_message");
    if (length > engine.open_ceiling_ - engine.open_header_.length)
        refuse(ErrorCode::bad_length, "the pieces are longer than the {} bytes begun", engine.open_ceiling_);
    if (length == 0) return;
    engine.open_parts_.emplace_back(static_cast<const std::byte*>(bytes), length);
    engine.open_header_.length += static_cast<std::uint32_t>(length);
}

void Endpoint::end_message() {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::end_message, engine.open_to_, engine.open_header_.length);
    const int to = std::exchange(engine.open_to_, any);
    if (to == any) refuse(ErrorCode::bad_call, "end_message without begin_message");
    std::byte* const place = engine.count_and_batch(to, engine.open_header_.length);
    if (place == nullptr) return engine.post(to, engine.open_header_, engine.open_parts_);
    Frame{engine.open_parts_}.copy_to(place);
}

void Endpoint::send(int rank, int handler, std::span<const std::byte> bytes, int src_id, int dest_id) {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::end_message, rank, bytes.size());
    engine.check_may_send(rank, bytes.size(), handler);
    const auto length = static_cast<std::uint32_t>(bytes.size());
    if (std::byte* const place = engine.count_and_batch(rank, length)) {
        write_message_header(place, length, static_cast<std::uint16_t>(handler), src_id, dest_id);
        if (length > 0) copy_bytes(place + sizeof(FrameHeader), bytes);
        return;
    }
    const FrameHeader header{length, static_cast<std::uint16_t>(handler), FrameKind::message, src_id, dest_id};
    const std::array parts{bytes_of(header), bytes};
    engine.post(rank, header, {parts.data(), bytes.empty() ? 1U : 2U});
}

std::size_t Endpoint::extract(std::size_t max_bytes) {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::extract);
    if (engine.in_handler_) return 0;
    engine.check_may_call("extract");
    const std::size_t before = engine.handled_bytes_;
    engine.progress(max_bytes);
    return engine.handled_bytes_ - before;
}

void Endpoint::wait() { wait_for(std::chrono::nanoseconds::max()); }

bool Endpoint::wait_for(std::chrono::nanoseconds limit) {
    const Engine::ProfiledCall profiled(*engine_, Call::wait);
    engine_->check_may_wait("Endpoint::wait");
    return engine_->wait_for_message(limit);
}

void Endpoint::flush() {
    const Engine::ProfiledCall profiled(*engine_, Call::flush);
    engine_->check_may_wait("Endpoint::flush");
    engine_->flush();
}

void Endpoint::barrier(std::uint32_t purpose) {
    const Engine::ProfiledCall profiled(*engine_, Call::barrier);
    engine_->check_may_wait("Endpoint::barrier");
    engine_->barrier(purpose);
}

void Endpoint::barrier_among(std::span<const int> members, std::uint32_t purpose) {
    const Engine::ProfiledCall profiled(*engine_, Call::barrier);
    engine_->check_may_wait("Endpoint::barrier_among");
    std::bitset<max_ranks> listed;
    for (const int member : members) {
        check_rank(member, size());
        if (listed[member]) refuse(ErrorCode::bad_rank, "rank {} is listed twice for a barrier", member);
        listed[member] = true;
        // Ranks whose lists differ must not meet. This is a step of FNV-1a.
        purpose = (purpose ^ static_cast<std::uint32_t>(member + 1)) * 16777619U;
    }
    if (!listed[rank()]) refuse(ErrorCode::bad_rank, "rank {} calls a barrier whose members leave it out", rank());
    // The highest purpose is that of closing the job.
    engine_->barrier(std::min(purpose, UINT32_MAX - 1), members);
}

std::optional<Envelope> Endpoint::probe(int source, int handler) {
    Engine& engine = *engine_;
    const Engine::ProfiledCall profiled(engine, Call::probe, source);
    engine.supervisor_.check();
    if (source != any) check_rank(source, size());
    if (handler != any) check_handler(handler);
    const std::optional<Envelope> stored = engine.inbox_.find(source, handler);
    if (stored || engine.in_handler_ || engine.finished_) return stored;
    engine.progress(0, Engine::Polling::always);
    engine.make_room_out_of_turn();
    return engine.inbox_.find(source, handler);
}

Counters Endpoint::counters() const {
    Counters counters{.polls = engine_->polls_, .sleeps = engine_->sleeps_};
    for (const Engine::Peer& peer : engine_->peers_) add(counters.total, peer.counters);
    return counters;
}

PeerCounters Endpoint::counters(int peer) const {
    check_rank(peer, size());
    return engine_->peers_[peer].counters;
}

PeerCounters Endpoint::counters(std::string_view transport) const {
    PeerCounters sum;
    for (const Engine::Peer& peer : engine_->peers_) {
        if (peer.counters.transport != transport) continue;
        sum.transport = peer.counters.transport;
        add(sum, peer.counters);
    }
    return sum;
}

void Endpoint::set_profiler(Profiler* profiler) { engine_->profiler_ = profiler; }

CallName::CallName(Endpoint& endpoint, const char* name) noexcept
    : current_(endpoint.engine_->outer_call_), outer_(current_) {
    if (outer_ == nullptr) current_ = name;
}

}  // namespace fmsim::fm
