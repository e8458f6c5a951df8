#include <fmsim/sim/simulation.h>
#include <fmt/format.h>

#include <algorithm>
#include <stdexcept>
#include <tuple>

#include "sim/kernel/kernel.h"
#include "sim/kernel/rounds.h"

namespace fmsim::sim::detail {
namespace {

/// Sorted, with the lower end first.
std::vector<Channel> channels_of(const ProcessLayout& layout) {
    const auto is_valid = [](Time delay) { return delay >= Time{} && delay <= max_time; };
    if (layout.processes > Placement::remote || (layout.lookahead != never && !is_valid(layout.lookahead))) {
        throw std::invalid_argument("a layout has up to 2^31 processes, and a lookahead that is not negative");
    }
    std::vector<Channel> channels;
    for (const auto [a, b, delay] : layout.connections) {
        if (std::max(a, b) >= layout.processes || !is_valid(delay)) {
            throw std::invalid_argument(
                fmt::format("the connection of {} and {} has no such process, or no valid delay", a, b));
        }
        if (a != b) channels.push_back({std::min(a, b), std::max(a, b), delay, 1});
    }
    std::ranges::sort(channels, {},
                      [](const Channel& channel) { return std::tuple(channel.a, channel.b, channel.delay); });
    return channels;
}

std::vector<std::int32_t> assign_ranks(const ProcessLayout& layout, std::span<const Channel> channels, Team& team) {
    std::vector<std::int32_t> owners(layout.processes);
    if (team.size() == 1 || layout.lookahead == Time{} || owners.empty()) return owners;
    if (channels.empty()) {
        for (std::size_t process = 0; process < owners.size(); ++process)
            owners[process] = static_cast<std::int32_t>(process * team.size() / owners.size());
        return owners;
    }
    if (team.rank() == 0) owners = partition(std::vector<double>(owners.size(), 1), channels, team.size());
    team.broadcast_in_place(std::as_writable_bytes(std::span(owners)));
    return owners;
}

template <std::size_t Room>
class SizedEngine final : public Engine, Stepper {
public:
    struct Event {
        Time time;
        ProcessId target, sender;
        std::uint32_t count;
        std::array<std::byte, Room> payload;
    };

    SizedEngine(const ProcessLayout& layout, fm::Endpoint* endpoint)
        : team_(endpoint ? std::make_unique<Team>(*endpoint, "Simulation::Simulation") : std::make_unique<Team>()),
          lookahead_(layout.lookahead),
          channels_(channels_of(layout)),
          kernel_({assign_ranks(layout, channels_, *team_), channels_, layout.lookahead}, team_->rank(), team_->size(),
                  layout.seed),
          rounds_(*team_, layout.protocol, *this, kernel_.placement(), Time{}) {
        processes_.reserve(layout.processes);
        for (ProcessId process = 0; process < layout.processes; ++process)
            processes_.push_back({Random(layout.seed, process)});
    }

    bool owns(ProcessId process) const override { return process < processes_.size() && kernel_.is_local(process); }

    Arrival enter(ProcessId process) override {
        if (handler_) throw std::logic_error("a handler may act only as its own process");
        return {kernel_.now(), process, process, &processes_[process].random, nullptr};
    }

    void send(ProcessId from, ProcessId to, Time time, const void* payload) override {
        if (time < kernel_.now() || to >= processes_.size() || time - kernel_.now() < lookahead_) [[unlikely]]
            check(from, to, time);
        if (time > max_time) throw_past_limit();
        Event& event = kernel_.send(Event{}, time, to, from, processes_[from].events_sent++);
        std::memcpy(event.payload.data(), payload, Room);
    }

    bool run(Time until, Handler handler, void* user) override {
        if (handler_)
            throw std::logic_error("a simulation cannot be run from its own handler, or after one has thrown");
        team_->enter("Simulation::run");
        handler_ = handler;
        user_ = user;
        until = std::max(until, kernel_.reached());
        Rounds::End end = rounds_.run(until);
        while (until == never ? end.has_events : end.reached < until) end = rounds_.run(until);
        handler_ = nullptr;
        return end.has_events;
    }

    std::uint64_t events() const override { return kernel_.events_run(); }

    /// For the kernel.
    void prefetch(const Event& event) const { __builtin_prefetch(&processes_[event.target]); }
    Random* prepare(const Event& event) { return &processes_[event.target].random; }
    void handle(const Event& event, Random* random) {
        handler_(user_, {event.time, event.target, event.sender, random, event.payload.data()});
    }

private:
    struct ProcessState {
        Random random;
        std::uint32_t events_sent = 0;
    };

    /// The kernel would object only where the partition made it matter. This objects on any rank count.
    void check(ProcessId from, ProcessId to, Time time) const {
        if (to >= processes_.size())
            throw std::logic_error(fmt::format("process {} sends to process {}, which does not exist", from, to));
        const std::pair ends(std::min(from, to), std::max(from, to));
        const auto ends_of = [](const Channel& channel) { return std::pair(channel.a, channel.b); };
        const auto channel = std::ranges::lower_bound(channels_, ends, {}, ends_of);
        const Time least = from == to                                                ? Time{}
                           : channel != channels_.end() && ends_of(*channel) == ends ? channel->delay
                                                                                     : never;
        if (time < kernel_.now() || time - kernel_.now() < least) throw_too_soon(from, to, kernel_.now(), time);
    }

    Time run_before(Time limit, std::uint64_t budget) override {
        kernel_.run_before(limit, budget, *this);
        return kernel_.reached();
    }
    Time next_event() override { return kernel_.next_event_aligned(); }
    std::uint64_t events_run() const override { return kernel_.events_run(); }

    Time take_batch(int rank, Bytes& batch) override {
        return kernel_.take_from_outbox(rank, [&](std::span<const Event> events) {
            const auto bytes = std::as_bytes(events);
            batch.insert(batch.end(), bytes.begin(), bytes.end());
        });
    }

    void receive(int, std::span<const std::byte> batch) override {
        for (; batch.size() >= sizeof(Event); batch = batch.subspan(sizeof(Event))) {
            Event event;
            std::memcpy(&event, batch.data(), sizeof event);
            kernel_.accept(event);
        }
    }

    std::unique_ptr<Team> team_;
    Time lookahead_;
    std::vector<Channel> channels_;
    Kernel<Event> kernel_;
    Rounds rounds_;
    LargeVector<ProcessState> processes_;
    Handler handler_ = nullptr;
    void* user_ = nullptr;
};

}  // namespace

std::unique_ptr<Engine> Engine::make(const ProcessLayout& layout, fm::Endpoint* endpoint, std::size_t room) {
    constexpr std::size_t small = room_for(0);
    constexpr std::size_t medium = room_for(small + 1);
    if (room == small) return std::make_unique<SizedEngine<small>>(layout, endpoint);
    if (room == medium) return std::make_unique<SizedEngine<medium>>(layout, endpoint);
    return std::make_unique<SizedEngine<room_for(medium + 1)>>(layout, endpoint);
}

}  // namespace fmsim::sim::detail
