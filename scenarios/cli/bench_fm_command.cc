#include "scenarios/cli/bench_fm_command.h"

#include <fmt/format.h>

#include <algorithm>

#include "scenarios/cli/console.h"
#include "scenarios/text/input_error.h"

namespace fmsim::scenarios::cli {
namespace {

constexpr int window = 64;
constexpr std::size_t small_bytes = 8, large_bytes = 1 << 20;
constexpr double seconds_per_figure = 0.4;

class MessagingBenchmark {
public:
    explicit MessagingBenchmark(fm::Endpoint& endpoint)
        : endpoint_(endpoint),
          first_(endpoint.rank() == 0),
          last_(endpoint.rank() == endpoint.size() - 1),
          partner_(first_ ? endpoint.size() - 1 : 0) {
        on_data_ = endpoint.add_handler([this](fm::Message& message) {
            message.receive(buffer_.data(), message.envelope().length);
            ++arrived_;
        });
        on_time_ = endpoint.add_handler([this](fm::Message& message) { message.receive(&seconds_, sizeof seconds_); });
    }

    double latency_seconds() {
        const auto round_trip = [&] {
            if (last_) await(1);
            if (first_ || last_) send(small_bytes);
            if (first_) await(1);
        };
        return seconds_per_call(64, round_trip) / 2;
    }
    double messages_per_second() {
        return window / seconds_per_call(4, [&] { stream_window(small_bytes); });
    }
    double bytes_per_second() {
        return window * large_bytes / seconds_per_call(1, [&] { stream_window(large_bytes); });
    }
    double barrier_seconds() {
        return seconds_per_call(endpoint_.size() <= 2 ? 64 : 8, [&] { endpoint_.barrier(); });
    }

private:
    void send(std::size_t length) { endpoint_.send(partner_, on_data_, {buffer_.data(), length}); }

    void await(int messages) {
        while (arrived_ < messages) endpoint_.wait();
        arrived_ -= messages;
    }

    void stream_window(std::size_t length) {
        if (first_) {
            for (int message = 0; message < window; ++message) send(length);
            await(1);
        } else if (last_) {
            await(window);
            send(1);
        }
    }

    /// Every rank gets rank 0's figure, so that all take the same decisions.
    template <class Operation>
    double time_batch(int calls, Operation operation) {
        endpoint_.barrier();
        const auto start = std::chrono::steady_clock::now();
        for (int call = 0; call < calls; ++call) operation();
        if (first_) {
            seconds_ = std::chrono::duration<double>(std::chrono::steady_clock::now() - start).count();
            for (int rank = 1; rank < endpoint_.size(); ++rank)
                endpoint_.send(rank, on_time_, std::as_bytes(std::span(&seconds_, 1)));
        }
        endpoint_.barrier();
        return seconds_;
    }

    /// The median of many short batches hides most preemption on a shared machine.
    template <class Operation>
    double seconds_per_call(int calls_per_batch, Operation operation) {
        time_batch(calls_per_batch, operation);
        std::vector<double> batches;
        for (double total = 0; total < seconds_per_figure; total += batches.back())
            batches.push_back(time_batch(calls_per_batch, operation));
        std::ranges::sort(batches);
        return batches[batches.size() / 2] / calls_per_batch;
    }

    fm::Endpoint& endpoint_;
    bool first_;
    bool last_;
    int partner_;
    int on_data_ = 0;
    int on_time_ = 0;
    int arrived_ = 0;
    double seconds_ = 0;
    std::vector<std::byte> buffer_ = std::vector(large_bytes, std::byte{1});
};

}  // namespace

int bench_fm_command(const JobArguments& arguments, bool json) {
    return work_in_job(arguments, 2, [json](fm::Job& job) {
        if (job.size() < 2) throw InputError("bench fm needs at least two ranks");
        MessagingBenchmark benchmark(job.endpoint());
        const double latency_ns = benchmark.latency_seconds() * 1e9, messages_per_s = benchmark.messages_per_second(),
                     bandwidth_mbps = benchmark.bytes_per_second() / 1e6,
                     barrier_ns = benchmark.barrier_seconds() * 1e9;
        job.close();
        if (job.rank() != 0) return;
        constexpr const char* as_json =
            R"({{"transport": "{}", "ranks": {}, "latency_ns": {:.1f}, "messages_per_s": {:.0f}, )"
            R"("bandwidth_MBps": {:.0f}, "barrier_ns": {:.1f}}})";
        constexpr const char* as_text =
            "transport     {}, {} ranks\nlatency       {:.0f} ns (8 bytes, one way)\n"
            "message rate  {:.0f} /s (8 bytes)\n"
            "bandwidth     {:.0f} MB/s (1 MiB)\nbarrier       {:.0f} ns";
        say(fmt::format(fmt::runtime(json ? as_json : as_text), job.transport(), job.size(), latency_ns, messages_per_s,
                        bandwidth_mbps, barrier_ns));
    });
}

}  // namespace fmsim::scenarios::cli
