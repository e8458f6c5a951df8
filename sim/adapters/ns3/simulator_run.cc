#include <ns3/node-list.h>
#include <ns3/node.h>
#include <ns3/rng-seed-manager.h>

#include "sim/adapters/ns3/allocations.h"
#include "sim/adapters/ns3/animations.h"
#include "sim/adapters/ns3/flow_monitors.h"
#include "sim/adapters/ns3/memory_watch.h"
#include "sim/adapters/ns3/random_streams.h"
#include "sim/adapters/ns3/shared_state.h"
#include "sim/adapters/ns3/simulator.h"
#include "sim/waiting/launch_stats.h"

namespace fmsim::sim::adapters {
namespace {

/// Ranks compare their memory early in the run, so as to fall back before much is lost, and then seldom.
bool compares_after(std::uint64_t windows) { return windows == 8 || windows == 128 || windows % 1024 == 0; }

/// Past this, with nothing left for the nodes to do and no stop in sight, main may be waiting for what it cannot see.
constexpr std::uint64_t most_lone_main_events = 100'000;

Time as_time(std::uint64_t ticks) { return Time{std::min<std::uint64_t>(ticks, max_time.count())}; }

}  // namespace

/// For --stats, which a synchronizer reports. This one follows the windows, and carries nothing.
class Simulator::Progress final : private Participant {
public:
    Progress(Team& team, std::uint64_t now, std::uint64_t lookahead) {
        std::vector<Neighbour> neighbours;
        for (int rank = 0; rank < team.size(); ++rank)
            if (rank != team.rank()) neighbours.push_back({rank, as_time(lookahead)});
        synchronizer_ = team.synchronize(Protocol::window, *this, neighbours, as_time(now), as_time(lookahead));
    }

    void begin_window(std::uint64_t ticks) {
        next_ = as_time(ticks);
        if (next_ >= granted_) granted_ = synchronizer_->request(never, false).before;
    }
    void end() {
        next_ = never;
        synchronizer_->request(never, false);
    }

private:
    void receive(int /*from*/, std::span<const std::byte> /*batch*/) override {}
    Time next_event() override { return next_; }
    std::chrono::duration<double> in_seconds(Time time) const override {
        return std::chrono::duration<double>(ns3::TimeStep(time.count()).GetSeconds());
    }

    std::unique_ptr<Synchronizer> synchronizer_;
    Time next_{0};
    Time granted_{0};
};

void Simulator::begin_step(std::uint64_t number, Owner owner, Voice voice) {
    number_ = number;
    children_ = 0;
    owner_ = owner;
    set_writer({voice, {number}});
}

void Simulator::resume_main() { begin_step(order_->take_number(), every_rank, Voice::alike); }

template <class Work>
void Simulator::as_node(Owner node, std::uint64_t number, Voice voice, Work work) {
    const std::uint64_t range = (std::uint64_t{1} << 32) / (packets_made_.size() + 1);
    const auto first = static_cast<std::uint32_t>((node + 1) * range + packets_made_[node] % range);
    const std::uint32_t uid_of_main = std::exchange(ns3::Packet::m_globalUid, first);
    begin_step(number, node, voice);
    {
        const Unheld held(false);
        work();
    }
    packets_made_[node] += std::exchange(ns3::Packet::m_globalUid, uid_of_main) - first;
    if (packets_made_[node] > range && packet_uids_are_read())
        fall_back("a node makes more packets than there are uids for it, and the program reads them");
}

void Simulator::Run() {
    if (MemoryWatch::get().is_running()) fall_back("the program calls Simulator::Run within an event");
    const Unheld unheld;
    if (!is_placed_) place_nodes();
    rank_->guard([&] {
        stopped_ = false;
        deeds_of_main().add_numbers(ns3::RngSeedManager::GetSeed(), ns3::RngSeedManager::GetRun());
        flow_monitors::prepare([&](Owner node) { return !parts_.is_local(node); });
        parts_.survey();
    });
    MemoryWatch::get().begin_run(__builtin_frame_address(0));
    rank_->guard([&] { run_events(); });
    MemoryWatch::get().end_run();
    resume_main();
}

void Simulator::place_nodes() {
    const Placement placement = Placement::of_nodes();
    rank_ = &Rank::get();
    rank_->start_witness();
    own_rank_ = rank_->is_witness() ? -1 : rank_->team().rank();
    order_ = std::make_unique<EventOrder>(rank_->team().rank(), rank_->team().size());
    order_->skip_to(number_ + 1);
    packets_made_.resize(placement.rank_of.size());
    parts_.place(placement, own_rank_);
    parts_.survey();
    parts_.describe_attributes(deeds_of_main());
    NodeParts::describe_interfaces(deeds_of_main());
    // An event that is dropped may be the last user of one of the program's files.
    const Unheld held(false);
    events_.distribute([&](EventQueue::Event& event) {
        if (event.owner == every_rank) event.owner = parts_.owner_of_event(*event.action);
        deeds_of_main().add_numbers(event.owner);
        if (event.owner != every_rank && !parts_.is_local(event.owner)) event.action = nullptr;
    });
    is_placed_ = true;
    // Main touches every rank's nodes, and ns-3 crashes on one that was never initialised.
    for (Owner node = 0; node < packets_made_.size(); ++node)
        if (!parts_.is_local(node))
            as_node(node, number_, Voice::muted, [&] { ns3::NodeList::GetNode(node)->Initialize(); });
    resume_main();
    MemoryWatch::get().blame_nobody();
}

void Simulator::run_events() {
    const std::uint64_t lookahead = parts_.placement().lookahead;
    hand_over_to_nodes();
    std::optional<Progress> progress;
    if (own_rank_ >= 0 && launched_with_stats()) progress.emplace(rank_->team(), now_, lookahead);
    for (std::uint64_t lone_main_events = 0; !stopped_;) {
        const EventKey* next = events_.next(EventQueue::of_main);
        const EventKey limit = next ? *next : EventKey{no_time};
        while (own_rank_ >= 0 && earliest_ != no_time && earliest_ <= limit.ticks) {
            if (progress) progress->begin_window(earliest_);
            const EventKey end = std::min(limit, {earliest_ + std::min(lookahead, no_time - earliest_)});
            run_window(end);
            if (end == limit) break;
            if (compares_after(++windows_)) compare_ranks(false);
        }
        hand_over_to_main();
        if (limit.ticks == no_time) break;
        run_main_event();
        hand_over_to_nodes();
        const auto is_over = [&](const ns3::EventId& stop) { return IsExpired(stop); };
        lone_main_events = earliest_ == no_time && std::ranges::all_of(stops_, is_over) ? lone_main_events + 1 : 0;
        if (lone_main_events > most_lone_main_events) fall_back("main's events go on long after those of all nodes");
    }
    if (progress) progress->end();
}

void Simulator::run_window(const EventKey& end) {
    order_->begin_window();
    in_window_ = nodes_have_run_ = true;
    set_nodes_allocate(true);
    for (const EventKey* next = nullptr; (next = events_.next(EventQueue::of_nodes)) && *next < end;) {
        EventQueue::Event event = events_.take(EventQueue::of_nodes);
        now_ = event.key.ticks;
        context_ = event.context;
        as_node(event.owner, order_->add(event.key), Voice::own, [&] {
            event.action->Invoke();
            event.action = nullptr;
        });
    }
    context_ = ns3::Simulator::NO_CONTEXT;
    exchange(false);
    finish_window();
    set_nodes_allocate(false);
}

std::uint64_t Simulator::earliest_here() {
    const EventKey* next = events_.next(EventQueue::of_nodes);
    return std::min(next ? next->ticks : no_time, cut_links_.earliest());
}

void Simulator::exchange(bool pauses) {
    const std::uint64_t earliest = earliest_here();
    for (;;) {
        std::string own(bytes_of(pauses));
        own += bytes_of(earliest);
        put_part(own, order_->news());
        // A rank that pauses keeps its packets, so that they count in `earliest` at the window's end.
        if (!pauses) own += cut_links_.take();
        const auto bytes = std::as_bytes(std::span(own));
        earliest_ = no_time;
        for (int rank = 0; const Bytes& block : rank_->team().all_gather({bytes.begin(), bytes.end()})) {
            Reader reader({reinterpret_cast<const char*>(block.data()), block.size()});
            const auto other_pauses = reader.take<bool>();
            earliest_ = std::min(earliest_, reader.take<std::uint64_t>());
            order_->hear(rank, reader.take_part(), other_pauses);
            if (rank != own_rank_ && !reader.empty()) arrivals_.emplace_back(rank, reader.rest());
            ++rank;
        }
        const std::optional<int> whose_turn = order_->merge();
        if (!whose_turn || *whose_turn == own_rank_) return;
        ++random_streams::next_index();
    }
}

std::uint64_t Simulator::take_stream_in_turn() {
    if (in_window_) rank_->guard([&] { exchange(true); });
    return random_streams::next_index()++;
}

void Simulator::finish_window() {
    in_window_ = false;
    const auto own_number = [&](std::uint64_t number) { return order_->final_number(own_rank_, number); };
    set_writer({Voice::alike, {order_->next_number()}});
    reorder_writes([&](const Order& order) { return Order{own_number(order[0])}; });
    events_.renumber(own_number);
    flow_monitors::renumber(own_number);
    for (const auto& [sender, batch] : arrivals_)
        cut_links_.receive(
            batch, [&, rank = sender](std::uint64_t number) { return order_->final_number(rank, number); }, events_);
    arrivals_.clear();
    events_.renumber(std::identity());
    events_run_ += order_->events_in_window();
    if (order_->events_in_window() > 0) now_ = order_->latest();
}

bool Simulator::compare_ranks(bool main_runs_next) {
    MemoryWatch& memory = MemoryWatch::get();
    if (std::exchange(nodes_have_run_, false)) memory.blame_nodes();
    struct Position {
        std::uint64_t main_runs_next, number, now, events_run, next_stream;
    };
    std::string own(
        bytes_of(Position{main_runs_next, order_->next_number(), now_, events_run_, random_streams::next_index()}));
    put_part(own, random_streams::news());
    put_part(own, animations::news());
    const auto texts = meet("runs the nodes' events", own += memory.news());

    std::vector<std::string_view> streams, animations, changes;
    for (const std::string& text : texts) {
        Reader reader(text);
        reader.take<Position>();
        streams.push_back(reader.take_part());
        animations.push_back(reader.take_part());
        changes.push_back(reader.rest());
    }
    random_streams::compare(streams, own_rank_);
    animations::merge(animations);
    memory.compare(changes, own_rank_);

    // This is all that the witness learns of the windows.
    const auto position = Reader(texts.front()).take<Position>();
    order_->skip_to(position.number);
    now_ = position.now;
    events_run_ = position.events_run;
    random_streams::next_index() = position.next_stream;
    return position.main_runs_next != 0;
}

void Simulator::hand_over_to_main() {
    while (!compare_ranks(true)) continue;
}

void Simulator::run_main_event() {
    EventQueue::Event event = events_.take(EventQueue::of_main);
    now_ = event.key.ticks;
    context_ = event.context;
    ++events_run_;
    resume_main();
    {
        const Unheld held(false);
        event.action->Invoke();
        event.action = nullptr;
    }
    context_ = ns3::Simulator::NO_CONTEXT;
    MemoryWatch::get().blame_main();
}

void Simulator::hand_over_to_nodes() {
    flow_monitors::hide_totals();
    // What nodes did in main's calls has its final numbers already.
    reorder_writes(std::identity());
    events_.renumber(std::identity());
    flow_monitors::renumber(std::identity());
    deeds_of_main().add_numbers(random_streams::next_index());

    std::string own(bytes_of(earliest_here()));
    put_part(own, cut_links_.take());
    const auto texts = meet("runs the simulation", own += MemoryWatch::get().news());
    earliest_ = no_time;
    std::vector<std::string_view> changes;
    for (const std::string& text : texts) {
        Reader reader(text);
        earliest_ = std::min(earliest_, reader.take<std::uint64_t>());
        const std::string_view packets = reader.take_part();
        if (std::ssize(changes) != own_rank_) cut_links_.receive(packets, std::identity(), events_);
        changes.push_back(reader.rest());
    }
    events_.renumber(std::identity());
    MemoryWatch::get().compare(changes, own_rank_);
}

std::uint64_t Simulator::call_on(Owner node, const std::function<std::uint64_t()>& call) {
    if (!is_placed_ || writer().voice != Voice::alike) {
        if (is_placed_ && writer().voice == Voice::own && !parts_.is_local(node)) refuse_foreign(node, "acts on");
        // What main starts on a node as it sets it up is that node's.
        const Owner before = std::exchange(owner_, is_placed_ ? owner_ : node);
        const std::uint64_t result = call();
        owner_ = before;
        return result;
    }

    const Unheld unheld;
    MemoryWatch& memory = MemoryWatch::get();
    memory.blame_main();
    // What main has stored so far is compared before the node can change it.
    const auto before = meet("acts on node " + std::to_string(node), memory.news());
    memory.compare(std::vector<std::string_view>(before.begin(), before.end()), own_rank_);
    const std::uint64_t number = order_->take_number();
    std::array<std::uint64_t, 2> outcome{};
    if (parts_.is_local(node)) {
        flow_monitors::with_own_books([&] { as_node(node, number, Voice::own, [&] { outcome[0] = call(); }); });
        outcome[1] = random_streams::next_index();
        memory.blame_nodes();
    }
    flow_monitors::outdate_totals();
    resume_main();
    const auto texts = meet("has acted on a node", std::string(bytes_of(outcome)) + memory.news());
    std::vector<std::string_view> changes;
    for (const std::string& text : texts) changes.push_back(std::string_view(text).substr(sizeof(outcome)));
    memory.compare(changes, own_rank_);
    outcome = Reader(texts[parts_.placement().rank_of[node]]).take<decltype(outcome)>();
    random_streams::next_index() = outcome[1];
    return outcome[0];
}

}  // namespace fmsim::sim::adapters
