#include "models/program/rpc/rpc.h"

#include <fmt/format.h>

#include <limits>
#include <utility>

#include "models/program/common_keys.h"

namespace fmsim::models {
namespace {

/// The tag of a client's timer. That of a server's is the number of a response, which is odd.
constexpr std::uint64_t thought_over = 0;

/// Every pair has two connections, and is checked for a path.
constexpr std::uint64_t most_pairs = 10'000'000;

std::vector<NodeId> one_or_more(const Value& nodes) {
    return nodes.is_list ? nodes_in(nodes) : std::vector{static_cast<NodeId>(nodes.count())};
}

}  // namespace

std::vector<Key> Rpc::keys() {
    std::vector<Key> keys{Key::required("from", Unit::node).as(Key::Form::one_or_list),
                          Key::required("to", Unit::node).as(Key::Form::one_or_list),
                          Key::required("request", Unit::size, 1, max_flow_bytes),
                          Key::required("response", Unit::sizes, 1, max_flow_bytes),
                          Key::optional("count", Unit::integer, 1, Calls::most_calls),
                          {"think", Unit::time, {0}},
                          {"service", Unit::time, {0}}};
    std::ranges::move(TimeDistribution::keys(), std::back_inserter(keys));
    return keys;
}

Rpc::Rpc(const Settings& settings)
    : shape_{one_or_more(settings.value("from")), one_or_more(settings.value("to")), settings.count("request"),
             settings.value("response"), settings.count("count")},
      think_(settings.time("think")),
      service_(settings.time("service")),
      think_distribution_(settings) {}

double Rpc::count_messages(Plan& plan) const {
    const std::uint64_t pairs = shape_.clients.size() * shape_.servers.size();
    if (pairs > most_pairs)
        throw std::invalid_argument(
            fmt::format("has more pairs of client and server than the limit of {}", most_pairs));
    if (shape_.rounds > Calls::most_calls / shape_.clients.size())
        throw KeyError("count", fmt::format("brings the calls above the limit of {}", Calls::most_calls));
    for (const NodeId client : shape_.clients) {
        for (const NodeId server : shape_.servers) plan.require_path(client, server);
    }
    if (shape_.rounds > 0) return 2 * static_cast<double>(pairs) * static_cast<double>(shape_.rounds);
    if (plan.duration() == sim::never)
        throw std::invalid_argument("would never end: give it a count, or the scenario a duration");
    return std::numeric_limits<double>::infinity();
}

void Rpc::plan(Plan& plan) {
    Identity ends(name);
    std::vector<NodeId> hosts;
    for (const NodeId client : shape_.clients) {
        clients_[client] = hosts.size();
        ends.add(hosts.emplace_back(client));
    }
    for (const NodeId server : shape_.servers) ends.add(hosts.emplace_back(server));
    calls_ = std::make_shared<const Calls>(shape_, plan.identity(ends), plan.seed());
    plan.set_job(calls_);
    plan.run_on(std::move(hosts));
}

void Rpc::on_start(Host& state, ProgramContext& host) const {
    state.has_started = true;
    if (clients_.contains(host.host())) begin_call(state, host);
    for (const std::uint64_t response : std::exchange(state.owed, {})) serve(state, response, host);
}

void Rpc::on_timer(Host& state, std::uint64_t tag, ProgramContext& host) const {
    tag == thought_over ? begin_call(state, host) : respond(state, tag, host);
}

void Rpc::on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const {
    const Calls::Place place = calls_->place_of(arrival.number);
    if (!place.is_response) return serve(state, arrival.number + 1, host);
    state.awaited.erase(arrival.from);
    if (!state.awaited.empty()) return;
    host.end_call(place.call);
    if (++state.completed * shape_.clients.size() == calls_->calls()) return host.finish();
    sim::Random random = calls_->random_after(place.call);
    host.set_timer(host.now() + think_distribution_.draw(think_, random), thought_over);
}

void Rpc::begin_call(Host& state, ProgramContext& host) const {
    const std::uint64_t call = state.completed * shape_.clients.size() + clients_.at(host.host());
    host.begin_call(call);
    state.awaited.insert(shape_.servers.begin(), shape_.servers.end());
    for (std::size_t server = 0; server < shape_.servers.size(); ++server)
        post(calls_->number_of({call, server, false}), host);
}

void Rpc::serve(Host& state, std::uint64_t response, ProgramContext& host) const {
    if (!state.has_started) return state.owed.push_back(response);
    // Even at once it goes in an event of its own, after the request's acknowledgement.
    host.set_timer(host.now() + service_, response);
}

void Rpc::respond(Host& state, std::uint64_t response, ProgramContext& host) const {
    post(response, host);
    if (++state.answered == calls_->calls()) host.finish();
}

void Rpc::post(std::uint64_t number, ProgramContext& host) const {
    const JobMessage message = calls_->message(number);
    host.post({number, message, message.bytes, message.bytes});
}

std::vector<Wait> Rpc::waits(const Host& state, NodeId) const {
    std::vector<Wait> waits;
    for (const NodeId server : state.awaited) waits.push_back({fmt::format("call {}", state.completed), server});
    return waits;
}

}  // namespace fmsim::models
