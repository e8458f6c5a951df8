// Ranks that make no call must hold up nobody else. They stay busy until a file says that the others are done, so
// these scenes need one folder for all ranks, and no clock.
#include <fmt/format.h>

#include <filesystem>
#include <fstream>
#include <thread>

#include "tests/fm/ranks/cases.h"

namespace fmsim::test {
namespace {

using namespace std::chrono_literals;
using fm::Endpoint;
using fm::Job;
using fm::Message;

constexpr int data = 1, demand = 2, answer = 3;
constexpr std::size_t mebibyte = 1 << 20;
/// One for each size of shared memory's cells, and one that has to be cleared.
constexpr std::array<std::size_t, 5> lengths{1000, 30'000, 200'000, mebibyte, 5 * mebibyte};
const std::string done_file = "done";

/// Rank 0 and the last one talk, and those between are busy.
bool is_busy(const Job& job) { return job.rank() != 0 && job.rank() != job.size() - 1; }

void create_file(const std::string& name) { EXPECT(std::ofstream(name).good()); }

void await_file(const Job& job, const std::string& name) {
    for (int naps = 0; !std::filesystem::exists(name); ++naps) {
        if (naps == 12'000) throw std::logic_error("the idle ranks wait for the busy ones");
        job.check();
        std::this_thread::sleep_for(5ms);
    }
}

void stay_busy(const Job& job) {
    create_file(fmt::format("busy{}", job.rank()));
    await_file(job, done_file);
}

void await_busy_ranks(const Job& job) {
    for (int rank = 1; rank < job.size() - 1; ++rank) await_file(job, fmt::format("busy{}", rank));
}

/// Sends `to` more than any transport holds, in messages of one length.
void flood(Endpoint& endpoint, int to, std::size_t length) {
    const std::vector<std::byte> bytes(length);
    for (std::size_t sent = 0; sent < 5 * mebibyte; sent += length) endpoint.send(to, data, bytes);
}

/// One rank's part. A demand makes its receiver flood the rank in `dest_id`.
struct Scene {
    explicit Scene(Job& own_job) : job(own_job), endpoint(job.endpoint()) {
        endpoint.set_handler(data, [](Message&) {});
        endpoint.set_handler(answer, [this](Message&) { answered = true; });
        endpoint.set_handler(demand, [this](Message& message) {
            flood(endpoint, message.envelope().dest_id, lengths[message.source() % lengths.size()]);
            ++demands;
        });
        endpoint.barrier();
    }

    /// The idle ranks flood each other with every length, and release the busy ones once both have it all.
    void finish() {
        if (is_busy(job)) {
            stay_busy(job);
        } else {
            const int other = job.size() - 1 - job.rank();
            if (job.rank() != 0) await_busy_ranks(job);
            for (const std::size_t length : lengths) flood(endpoint, other, length);
            while (job.rank() != 0 && !answered) endpoint.wait();
            endpoint.send(other, answer);
            while (!answered) endpoint.wait();
            if (job.rank() == 0) create_file(done_file);
        }
        endpoint.barrier();
    }

    Job& job;
    Endpoint& endpoint;
    bool answered = false;
    int demands = 0;
};

}  // namespace

void busy_receivers(Job& job) {
    Scene scene(job);
    if (job.rank() == 0) {
        await_busy_ranks(job);
        // What one busy rank can be sent without waiting, each of them can.
        const std::vector<std::byte> bytes(1000);
        for (int to = 1; to < job.size() - 1; ++to) {
            for (int count = 0; count < 128; ++count) scene.endpoint.send(to, data, bytes);
        }
    }
    scene.finish();
}

void busy_clients(Job& job) {
    Scene scene(job);
    if (job.rank() == 0) {
        // A barrier ends with a flush, which would wait for the replies to leave.
        create_file("serving");
        while (scene.demands < job.size() - 2) scene.endpoint.wait();
    } else if (is_busy(job)) {
        await_file(job, "serving");
        scene.endpoint.send(0, demand, {}, 0, job.rank());
        scene.endpoint.flush();
    }
    scene.finish();
}

void busy_senders(Job& job) {
    Scene scene(job);
    if (job.rank() == 0) {
        // Still in the barrier, it would answer their requests for room, and its flush would wait for that to arrive.
        create_file("listening");
        await_busy_ranks(job);
    } else if (is_busy(job)) {
        await_file(job, "listening");
        // A handler's sends return at once, so this leaves messages for rank 0 halfway.
        scene.endpoint.send(job.rank(), demand);
        for (int round = 0; round < 2; ++round) scene.endpoint.extract();
        EXPECT(scene.demands == 1);
    }
    scene.finish();
}

}  // namespace fmsim::test
