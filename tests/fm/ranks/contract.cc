// Every case begins by setting its handlers. A rank may get the next case's messages while it is still in the barrier
// that ended the last, so none is sent before a further barrier.

#include <algorithm>
#include <fstream>
#include <random>
#include <thread>

#include "tests/fm/ranks/cases.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using fm::Endpoint;
using fm::ErrorCode;
using fm::Job;
using fm::Message;
using Bytes = std::vector<std::byte>;

constexpr int request = 1, reply = 2;
constexpr std::size_t mebibyte = 1 << 20;

Endpoint& prepare(Job& job, fm::Handler on_request, fm::Handler on_reply = {}) {
    job.endpoint().set_handler(request, std::move(on_request));
    job.endpoint().set_handler(reply, std::move(on_reply));
    job.endpoint().barrier();
    return job.endpoint();
}

int next(const Job& job) { return (job.rank() + 1) % job.size(); }
int previous(const Job& job) { return (job.rank() + job.size() - 1) % job.size(); }

/// The same on every rank, and without a period that a frame size could share.
Bytes noise(std::size_t length) {
    Bytes bytes(length + sizeof(std::uint64_t));
    std::uint64_t state = 1;
    for (std::size_t at = 0; at < length; at += sizeof state) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        std::memcpy(&bytes[at], &state, sizeof state);
    }
    bytes.resize(length);
    return bytes;
}

bool same(std::span<const std::byte> got, std::span<const std::byte> wanted) {
    return got.size() == wanted.size() && (got.empty() || std::memcmp(got.data(), wanted.data(), got.size()) == 0);
}

template <class Call>
bool throws(ErrorCode code, Call call) {
    try {
        call();
    } catch (const fm::Error& error) {
        return error.code() == code;
    }
    return false;
}

/// Shared memory has a fixed size, and is left out.
std::size_t heap_bytes() {
    std::ifstream status("/proc/self/status");
    std::size_t kilobytes = 0;
    for (std::string word; status >> word && word != "RssAnon:";) {
    }
    EXPECT(static_cast<bool>(status >> kilobytes));
    return kilobytes << 10;
}

/// Fails if this rank's memory grows by much of what passes through it.
class MemoryWatch {
public:
    void check([[maybe_unused]] std::size_t allowed = 48 * mebibyte) const {
#if !defined(FMSIM_SANITIZED)
        EXPECT(heap_bytes() < at_start_ + allowed);
#endif
    }

private:
    [[maybe_unused]] std::size_t at_start_ = heap_bytes();
};

void order_across_sizes(Job& job) {
    const int count = 6000 / job.size() / job.size() + 40;
    const Bytes data = noise(mebibyte);
    std::vector<int> expected(job.size());
    Endpoint& endpoint = prepare(job, [&](Message& message) {
        const fm::Envelope& envelope = message.envelope();
        EXPECT(envelope.src_id == expected[message.source()]++);
        EXPECT(same(message.unread(), std::span(data).subspan(envelope.src_id, envelope.dest_id)));
    });
    std::minstd_rand random(job.rank() + 1);
    for (int number = 0; number < count; ++number) {
        for (int to = 0; to < job.size(); ++to) {
            const std::size_t length = random() % (std::size_t{2} << random() % (random() % 8 == 0 ? 18 : 11));
            endpoint.send(to, request, std::span(data).subspan(number, length), number, static_cast<int>(length));
        }
    }
    endpoint.barrier();
    EXPECT(std::ranges::count(expected, count) == job.size());
}

void every_length(Job& job) {
    std::vector<std::size_t> lengths;
    for (std::size_t length = 0; length <= 2100; ++length) lengths.push_back(length);
    for (std::size_t power = 4096; power <= mebibyte; power *= 2) {
        for (const int off : {-25, -24, -17, -16, -1, 0, 1, 48, 49}) lengths.push_back(power + off);
    }
    lengths.push_back(64 * mebibyte);
    const bool sends = job.rank() == 0, receives = job.rank() == job.size() - 1;
    const Bytes data = noise(sends || receives ? lengths.back() : 0);
    std::size_t received = 0;
    Endpoint& endpoint = prepare(
        job, [&](Message& message) { EXPECT(same(message.unread(), std::span(data).first(lengths.at(received++)))); });
    for (const std::size_t length : lengths) {
        if (sends) endpoint.send(job.size() - 1, request, std::span(data).first(length));
    }
    endpoint.barrier();
    EXPECT(received == (receives ? lengths.size() : 0));
}

void a_run_of_small_messages(Job& job) {
    constexpr int count = 30'000;
    const Bytes data = noise(64);
    int received = 0;
    Endpoint& endpoint = prepare(job, [&](Message& message) {
        const int number = received++;
        EXPECT(message.envelope().src_id == number && message.envelope().dest_id == -number);
        EXPECT(same(message.unread(), std::span(data).first(number % 41)));
    });
    for (int number = 0; number < count; ++number) {
        if (number % 3 != 0) {
            endpoint.send(next(job), request, std::span(data).first(number % 41), number, -number);
            continue;
        }
        endpoint.begin_message(next(job), data.size(), request, number, -number);
        endpoint.send_piece(data.data(), number % 41);
        endpoint.end_message();
    }
    endpoint.barrier();
    EXPECT(received == count);
}

void pieces_join(Job& job) {
    const Bytes data = noise(3 * mebibyte);
    int received = 0;
    Endpoint& endpoint = prepare(job, [&](Message& message) {
        EXPECT(message.envelope().length == data.size() && message.envelope().src_id == -7);
        Bytes copy(data.size());
        message.receive(copy.data(), 5);
        message.receive(copy.data() + 5, copy.size() - 5);
        EXPECT(same(copy, data));
        EXPECT(throws(ErrorCode::bad_length, [&] { message.receive(copy.data(), 1); }));
        ++received;
    });
    endpoint.begin_message(next(job), 2 * data.size(), request, -7);
    for (std::size_t at = 0, length = 0; at < data.size(); at += length) {
        length = std::min(at < 1000 ? at % 7 + 1 : at / 3, data.size() - at);
        endpoint.send_piece(&data[at], length);
        endpoint.send_piece(nullptr, 0);
    }
    endpoint.end_message();
    endpoint.barrier();
    EXPECT(received == 1);
}

void handlers_send_and_never_nest(Job& job) {
    constexpr int count = 6;
    const Bytes data = noise(2 * mebibyte + 3);
    int depth = 0, replies = 0;
    Endpoint& endpoint = job.endpoint();
    const auto answer = [&](Message& message) {
        EXPECT(++depth == 1);
        // More than any transport takes at once, from memory that is gone when the handler returns.
        Bytes copy = data;
        for (int part = 0; part < 3; ++part)
            endpoint.send(message.source(), reply, copy, message.envelope().src_id * 3 + part);
        std::ranges::fill(copy, std::byte{0});
        EXPECT(endpoint.extract() == 0);
        EXPECT(throws(ErrorCode::bad_call, [&] { endpoint.barrier(); }));
        --depth;
    };
    prepare(job, answer, [&](Message& message) {
        EXPECT(depth == 0 && message.envelope().src_id == replies++ && same(message.unread(), data));
    });
    const int asked = job.rank() < 3 ? count : 0;
    for (int number = 0; number < asked; ++number) endpoint.send(next(job), request, {}, number);
    while (replies < 3 * asked) endpoint.wait();
    endpoint.barrier();
}

void flood_stays_bounded(Job& job) {
    const Bytes data = noise(50'000);
    const int count = std::max(2400 / job.size() / (job.size() > 4 ? 8 : 1), 1);
    const MemoryWatch memory;
    int received = 0;
    Endpoint& endpoint = prepare(job, [&](Message&) {
        if (++received % 256 == 0) memory.check();
    });
    // The others must wait for this one rather than queue without end.
    if (job.rank() == 0) std::this_thread::sleep_for(50ms);
    for (int number = 0; number < count; ++number) {
        for (int to = 0; to < job.size(); ++to) endpoint.send(to, request, data);
    }
    memory.check();
    endpoint.barrier();
    EXPECT(received == count * job.size());
    if (job.rank() == 1 && job.size() == 2)
        EXPECT(endpoint.counters(0).stalls > 0 && endpoint.counters(0).blocked > 0ns);
}

/// The first `askers` ranks each flood the next one, which answers every request with 64 KiB.
void answer_floods(Job& job, int askers, std::size_t request_bytes) {
    constexpr int count = 1500;
    const Bytes data = noise(64 << 10);
    const MemoryWatch memory;
    int replies = 0;
    Endpoint& endpoint = job.endpoint();
    const auto answer = [&](Message& message) {
        endpoint.send(message.source(), reply, data);
        if (message.envelope().src_id % 64 == 0) memory.check();
    };
    prepare(job, answer, [&](Message&) {
        if (++replies % 64 == 0) memory.check();
    });
    if (job.rank() < askers) {
        for (int number = 0; number < count; ++number)
            endpoint.send(next(job), request, std::span(data).first(request_bytes), number);
        while (replies < count) endpoint.wait();
    }
    endpoint.barrier();
}

void replies_to_a_flood_stay_bounded(Job& job) { answer_floods(job, 1, 64 << 10); }
void mutual_replies_stay_bounded(Job& job) { answer_floods(job, 3, 64 << 10); }
// A rank's replies to itself would queue behind all of its requests.
void long_replies_stay_bounded(Job& job) { answer_floods(job, job.size() > 1 ? 1 : 0, 0); }

void long_messages_take_turns(Job& job) {
    const Bytes data = noise(12 * mebibyte);
    const MemoryWatch memory;
    int received = 0;
    Endpoint& endpoint = prepare(job, [&](Message& message) {
        EXPECT(same(message.unread(), data));
        // A sender that gets no processor for a while loses its turn, so this allows for several.
        memory.check(7 * data.size());
        ++received;
    });
    // All have begun before this one looks.
    if (job.rank() == 0) std::this_thread::sleep_for(50ms);
    if (job.rank() != 0) endpoint.send(0, request, data);
    endpoint.barrier();
    EXPECT(received == (job.rank() == 0 ? job.size() - 1 : 0));
}

/// Each of two ranks has a long reply queued behind a long request, and has paused the other's messages.
void long_replies_cross(Job& job) {
    constexpr int count = 4;
    const bool takes_part = job.rank() < 2;
    const int other = std::min(1 - job.rank(), job.size() - 1);
    const Bytes data = noise(takes_part ? 5 * mebibyte : 0);
    int replies = 0;
    Endpoint& endpoint = job.endpoint();
    prepare(
        job, [&](Message& message) { endpoint.send(message.source(), reply, data, message.envelope().src_id); },
        [&](Message& message) { EXPECT(message.envelope().src_id == replies++ && same(message.unread(), data)); });
    for (int number = 0; number < count && takes_part; ++number)
        endpoint.send(other, request, std::span(data).first(number % 2 * data.size()), number);
    while (takes_part && replies < count) endpoint.wait();
    endpoint.barrier();
}

void barrier_follows_messages(Job& job) {
    constexpr int rounds = 60;
    const Bytes data = noise(20'000);
    const auto target = [&](int rank, int round) { return (rank + round) % job.size(); };
    std::vector<int> received(rounds);
    Endpoint& endpoint = prepare(job, [&](Message& message) { ++received.at(message.envelope().src_id); });
    for (int round = 0; round < rounds; ++round) {
        for (int number = 0; number < 10; ++number)
            endpoint.send(target(job.rank(), round), request, std::span(data).first(number * 2000), round);
        endpoint.barrier();
        EXPECT(received[round] == 10);
    }
}

void probe_and_budget(Job& job) {
    const Bytes data = noise(100);
    std::vector<int> handled;
    const auto note = [&](Message& message) { handled.push_back(message.envelope().handler); };
    Endpoint& endpoint = prepare(job, note, note);
    // Only the asker is sent to, and only once it has left the barrier.
    if (job.rank() == 0) {
        EXPECT(!endpoint.probe());
        if (job.size() > 1) endpoint.send(1, request);
    } else if (job.rank() == 1) {
        while (handled.empty()) endpoint.wait();
    }
    if (job.rank() == 1 % job.size()) {
        for (const int handler : {request, request, reply})
            endpoint.send(0, handler, std::span(data).first(handler * 10));
    }
    if (job.rank() == 0) {
        std::optional<fm::Envelope> found;
        while (!(found = endpoint.probe(fm::any, reply))) std::this_thread::yield();
        EXPECT(found->source == next(job) && found->length == 20 && handled.empty());
        EXPECT(endpoint.probe(next(job))->handler == request && !endpoint.probe(fm::any, 77));
        EXPECT(endpoint.extract(0) == 0 && handled.empty());
        EXPECT(endpoint.extract(1) == 16 + 10 && handled.size() == 1);
        EXPECT(endpoint.extract() == 2 * 16 + 30 && handled == std::vector{request, request, reply});
    }
    endpoint.barrier();
}

/// If each probe looked at every message that waits, this would take hours.
void probe_past_many(Job& job) {
    constexpr int count = 400'000;
    int handled = 0;
    const auto note = [&](Message&) { ++handled; };
    Endpoint& endpoint = prepare(job, note, note);
    if (job.rank() == 0) endpoint.send(1 % job.size(), request);
    if (job.rank() == 1 % job.size()) {
        while (handled == 0) endpoint.wait();
        // A rank handles its own messages before it has so many.
        for (int number = 0; number < (job.size() > 1 ? count : 100); ++number) endpoint.send(0, request);
        endpoint.send(0, reply, {}, 7);
    }
    if (job.rank() == 0) {
        while (!endpoint.probe(fm::any, reply)) std::this_thread::yield();
        while (endpoint.probe(next(job))->handler == request) {
            EXPECT(endpoint.probe(fm::any, reply)->src_id == 7 && endpoint.probe(next(job), reply)->src_id == 7);
            EXPECT(endpoint.extract(1) == 16);
        }
        EXPECT(handled == (job.size() > 1 ? count : 101));
    }
    endpoint.barrier();
}

void errors_are_distinct(Job& job) {
    Endpoint& endpoint = prepare(job, [](Message&) {});
    EXPECT(throws(ErrorCode::bad_rank, [&] { endpoint.begin_message(job.size(), 0, request); }));
    EXPECT(throws(ErrorCode::bad_rank, [&] { endpoint.probe(-2); }));
    EXPECT(throws(ErrorCode::bad_handler, [&] { endpoint.send(0, fm::max_handlers); }));
    EXPECT(throws(ErrorCode::bad_length, [&] { endpoint.begin_message(0, fm::max_message_bytes + 1, request); }));
    EXPECT(throws(ErrorCode::bad_call, [&] { endpoint.end_message(); }));
    endpoint.begin_message(next(job), 3, request);
    EXPECT(throws(ErrorCode::bad_length, [&] { endpoint.send_piece("four", 4); }));
    EXPECT(throws(ErrorCode::bad_call, [&] { endpoint.begin_message(0, 0, request); }));
    EXPECT(throws(ErrorCode::bad_call, [&] { endpoint.extract(); }));
    endpoint.end_message();
    endpoint.barrier();
    endpoint.send(job.rank(), 99);
    EXPECT(throws(ErrorCode::bad_handler, [&] { endpoint.extract(); }));
}

void a_throwing_handler_loses_nothing(Job& job) {
    constexpr int count = 40;
    struct Mishap {};
    const Bytes data = noise(300'000);
    int received = 0, caught = 0;
    Endpoint& endpoint = job.endpoint();
    bool ready = false;
    const auto guarded = [&](const auto& call) {
        try {
            call();
        } catch (const Mishap&) {
            ++caught;
        }
    };
    int thrown = 0;
    prepare(job, [&](Message& message) {
        EXPECT(message.envelope().src_id == received++ && same(message.unread(), data));
        if (!ready || received % 3 != 0) return;
        ++thrown;
        throw Mishap();
    });
    ready = true;
    for (int number = 0; number < count; ++number)
        guarded([&] { endpoint.send(next(job), request, Bytes(data), number); });
    while (received < count) guarded([&] { endpoint.wait(); });
    EXPECT(caught == thrown);
}

void an_interrupted_barrier_goes_on(Job& job) {
    struct Mishap {};
    int received = 0;
    Endpoint& endpoint = prepare(job, [&](Message& message) {
        ++received;
        if (message.envelope().src_id != 0) throw Mishap();
    });
    const auto meet = [&] {
        for (;;) {
            try {
                return endpoint.barrier();
            } catch (const Mishap&) {
            }
        }
    };
    // The first round throws nothing, as its messages may reach a rank that is still in the barrier of prepare.
    for (int round = 1; round <= 21; ++round) {
        endpoint.send(next(job), request, {}, round % 2 == 0);
        meet();
        EXPECT(received >= round);
    }
}

void counters_and_profiler(Job& job) {
    struct Tally : fm::Profiler {
        void enter(fm::Call call, int, std::size_t) noexcept override { ++entered[call]; }
        void leave(fm::Call call, std::chrono::nanoseconds) noexcept override { ++left[call]; }
        std::map<fm::Call, int> entered, left;
    } tally;
    Endpoint& endpoint = job.endpoint();
    const fm::PeerCounters to = endpoint.counters(next(job)), from = endpoint.counters(previous(job));
    prepare(job, [](Message&) {});
    endpoint.set_profiler(&tally);
    endpoint.begin_message(next(job), 100, request);
    endpoint.send_piece("abc", 3);
    endpoint.send_piece("de", 2);
    endpoint.end_message();
    endpoint.barrier();
    endpoint.set_profiler(nullptr);
    EXPECT(tally.entered == tally.left && tally.left[fm::Call::send_piece] == 2 && tally.left[fm::Call::barrier] == 1);
    EXPECT(endpoint.counters(next(job)).messages_sent == to.messages_sent + 1);
    EXPECT(endpoint.counters(next(job)).bytes_sent == to.bytes_sent + 5);
    EXPECT(endpoint.counters(previous(job)).bytes_received == from.bytes_received + 5);
    EXPECT(endpoint.counters(to.transport).bytes_sent >= to.bytes_sent + 5 && endpoint.counters().polls > 0);
}

void an_idle_rank_sleeps(Job& job) {
    const auto processor_time = [] {
        timespec time{};
        ::clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time);
        return time.tv_sec * 1s + time.tv_nsec * 1ns;
    };
    bool woken = false;
    Endpoint& endpoint = prepare(job, [&](Message&) { woken = true; });
    if (job.rank() == 0) {
        EXPECT(!endpoint.wait_for(0ns) && !endpoint.wait_for(200ms));
        for (int to = 1; to < job.size(); ++to) endpoint.send(to, request);
        return;
    }
    const auto before = processor_time();
    while (!woken) endpoint.wait();
    EXPECT(processor_time() - before < 100ms);
}

}  // namespace

std::vector<std::pair<std::string, Case>> contract_cases() {
    return {{"order", order_across_sizes},
            {"flood", flood_stays_bounded},
            {"echo", replies_to_a_flood_stay_bounded},
            {"mutual-echo", mutual_replies_stay_bounded},
            {"long-echo", long_replies_stay_bounded},
            {"long-flood", long_messages_take_turns},
            {"long-cross", long_replies_cross},
            {"lengths", every_length},
            {"small", a_run_of_small_messages},
            {"pieces", pieces_join},
            {"handlers", handlers_send_and_never_nest},
            {"barrier", barrier_follows_messages},
            {"probe", probe_and_budget},
            {"probe-many", probe_past_many},
            {"errors", errors_are_distinct},
            {"throwing", a_throwing_handler_loses_nothing},
            {"interrupted", an_interrupted_barrier_goes_on},
            {"counters", counters_and_profiler},
            {"idle", an_idle_rank_sleeps}};
}

}  // namespace fmsim::test
