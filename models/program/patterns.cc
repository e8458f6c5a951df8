#include "models/program/patterns.h"

#include <fmt/format.h>

#include <map>
#include <unordered_map>

#include "models/program/urn.h"

namespace fmsim::models {
namespace {

/// Adds a list's names, or a count, to the shape of an entry.
void add_selection(Identity& shape, const Value& selection) {
    std::string text = selection.text;
    for (char& c : text) c = c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c;
    shape.add(text);
    for (const Value& name : selection.items) shape.add(name.text);
}

Identity identity_with_hosts(Plan& plan, Identity shape, const HostsKey& hosts) {
    add_selection(shape, hosts.value());
    return plan.identity(shape);
}

/// The connected ones among an entry's `hosts`: the same on each call, so that a program need not keep them.
std::shared_ptr<const HostPool> pool_for(Plan& plan, const HostsKey& hosts, const Identity& identity) {
    auto pool = hosts.is_list() ? plan.pool_of(hosts.listed()) : plan.pool_of_all_hosts();
    if (pool->connected().empty()) throw std::invalid_argument("has no two hosts that a path joins");
    const auto count = hosts.count(pool->connected().size());
    if (!count) return pool;

    sim::Random random = Identity(identity).add("hosts").stream(plan.seed());
    std::vector<NodeId> sample = Urn(pool->connected()).draw(*count, random);
    std::ranges::sort(sample);
    pool = plan.pool_of(std::move(sample));
    if (pool->connected().empty()) throw std::invalid_argument("has drawn no two hosts that a path joins; raise hosts");
    return pool;
}

/// Warns of the hosts that an entry asks for but cannot use.
void warn_of_unused(Plan& plan, const HostsKey& hosts, std::size_t used) {
    const std::size_t wanted =
        hosts.is_list() ? hosts.value().items.size() : hosts.count(SIZE_MAX).value_or(plan.hosts().size());
    if (used < wanted) plan.warn(fmt::format("leaves out {} of {} hosts, for want of a path", wanted - used, wanted));
}

std::vector<Key> with_arrivals(std::vector<Key> keys) {
    for (Key& key : Arrivals::keys()) keys.push_back(std::move(key));
    return keys;
}

/// A stream that is kept keeps its lists of hosts, which may take more than its messages would.
bool is_worth_keeping(double messages, std::size_t listed_hosts) {
    return messages > static_cast<double>(listed_hosts);
}

void add_each(Plan& plan, MessageStream& messages) {
    while (const auto message = messages.next()) plan.add(message->from, message->to, message->bytes, message->at);
}

class RandomMessages final : public MessageStream {
public:
    struct Choices {
        std::shared_ptr<const HostPool> pool;
        std::span<const NodeId> senders;
        Value sizes;
    };

    RandomMessages(Choices choices, const ArrivalTimes& times, sim::Random random)
        : choices_(std::make_shared<const Choices>(std::move(choices))), times_(times), random_(random) {}

    std::optional<TimedMessage> next() override {
        const std::optional<Time> at = times_.next();
        if (!at) return std::nullopt;
        const auto& [pool, senders, sizes] = *choices_;
        const NodeId from = senders[random_.below(senders.size())];
        const NodeId to = pool->draw_peer(from, random_);
        const double uniform = random_.uniform();
        return TimedMessage{from, to, sizes.distribution ? sizes.distribution->sample(uniform) : sizes.count(), *at};
    }
    std::unique_ptr<MessageStream> copy() const override { return std::make_unique<RandomMessages>(*this); }

private:
    std::shared_ptr<const Choices> choices_;
    ArrivalTimes times_;
    sim::Random random_;
};

}  // namespace

Identity Permutation::identity(Plan& plan) const {
    return identity_with_hosts(plan, Identity(name).add(size_.bytes(plan)), hosts_);
}

double Permutation::count_messages(Plan& plan) const {
    return static_cast<double>(pool_for(plan, hosts_, identity(plan))->connected().size());
}

void Permutation::plan(Plan& plan) const {
    const auto pool = pool_for(plan, hosts_, identity(plan));
    const std::vector<NodeId>& hosts = pool->connected();

    // Sattolo's shuffle, in its inside-out form, makes one cycle of each zone's hosts: so none sends to itself.
    sim::Random random = identity(plan).stream(plan.seed());
    std::vector<NodeId> targets = hosts;
    std::unordered_map<std::uint32_t, std::vector<std::uint32_t>> placed;
    for (std::uint32_t i = 0; i < hosts.size(); ++i) {
        std::vector<std::uint32_t>& earlier = placed[pool->main_zone(hosts[i])];
        if (!earlier.empty()) std::swap(targets[i], targets[earlier[random.below(earlier.size())]]);
        earlier.push_back(i);
    }
    plan.make_room(static_cast<double>(hosts.size()));
    const std::uint64_t bytes = size_.bytes(plan);
    std::size_t used = 0;
    for (std::size_t i = 0; i < hosts.size(); ++i) {
        if (targets[i] != hosts[i]) used = plan.add(hosts[i], targets[i], bytes, plan.start()) + 1;
    }
    warn_of_unused(plan, hosts_, used);
}

/// Who may be drawn for an entry's incasts. Of those that are not kept, only the latest may be used.
struct Incast::Ends {
    Ends(const Incast& incast, Plan& plan) : count(incast.sender_count()), listed(nodes_in(incast.senders_)) {
        if (!incast.to_.is_word) receiver = static_cast<NodeId>(incast.to_.count());
        for (const NodeId sender : listed) plan.require_path(sender, *receiver);
        if (!listed.empty()) return;
        const HostsKey& hosts = incast.hosts_;
        if (!receiver) {
            pool = pool_for(plan, hosts, incast.identity(plan));
        } else if (hosts.is_all()) {
            candidates = plan.pool_of_all_hosts()->joined_to(*receiver);
            const auto [own, after] = std::equal_range(candidates.begin(), candidates.end(), *receiver);
            if (own != after) left_out = own - candidates.begin();
        } else {
            some_hosts = hosts.is_list() ? hosts.listed() : pool_for(plan, hosts, incast.identity(plan))->connected();
            std::erase_if(some_hosts, [&](NodeId host) { return host == receiver || !plan.joins(host, *receiver); });
            candidates = some_hosts;
        }
        if (const std::size_t most = pool ? pool->most_peers() : Urn(candidates, left_out).size(); most < count)
            throw KeyError("senders", fmt::format("is more than the {} hosts that can reach the receiver", most));
        if (pool) candidates = pool->with_peers(count);
    }

    /// Makes it independent of the plan.
    void keep() {
        if (pool || !some_hosts.empty()) return;
        some_hosts.assign(candidates.begin(), candidates.end());
        candidates = some_hosts;
    }

    /// A load is a share of the links into all that may receive.
    Arrivals::Demand demand(const Plan& plan, std::uint64_t bytes) const {
        return {(receiver ? plan.capacity_of(*receiver) : pool->capacity(count)).inward_bps,
                static_cast<double>(count) * static_cast<double>(bytes)};
    }

    std::size_t count;
    std::vector<NodeId> listed;            ///< The senders, where the entry names them.
    std::optional<NodeId> receiver;        ///< None where it is random.
    std::span<const NodeId> candidates;    ///< The senders to draw from for one receiver, or else the receivers.
    std::size_t left_out = SIZE_MAX;       ///< The place of the one receiver among them.
    std::vector<NodeId> some_hosts;        ///< Holds the candidates, unless a pool does.
    std::shared_ptr<const HostPool> pool;  ///< Those to draw from, for random receivers.
};

class Incast::Messages final : public MessageStream {
public:
    Messages(std::shared_ptr<const Ends> ends, std::uint64_t bytes, const ArrivalTimes& times, sim::Random random)
        : ends_(std::move(ends)), times_(times), random_(random), message_{.bytes = bytes} {}

    std::optional<TimedMessage> next() override {
        if (sent_ == senders_.size() && !draw_incast()) return std::nullopt;
        message_.from = senders_[sent_++];
        return message_;
    }
    std::unique_ptr<MessageStream> copy() const override { return std::make_unique<Messages>(*this); }
    std::size_t copy_bytes() const override {
        return sizeof *this + sizeof(NodeId) * (ends_->candidates.size() + ends_->count);
    }

private:
    bool draw_incast() {
        const std::optional<Time> at = times_.next();
        if (!at) return false;
        const std::span<const NodeId> receivers = ends_->receiver ? std::span(&*ends_->receiver, 1) : ends_->candidates;
        message_.at = *at;
        message_.to = receivers[random_.below(receivers.size())];
        sent_ = 0;
        senders_ = ends_->listed;
        if (senders_.empty()) {
            // One more is drawn than needed, in case the receiver is among them.
            Urn& urn = urn_for(message_.to);
            senders_ = urn.draw(std::min(ends_->count + 1, urn.size()), random_);
            std::erase(senders_, message_.to);
            senders_.resize(ends_->count);
            std::ranges::sort(senders_);
        }
        return true;
    }

    Urn& urn_for(NodeId receiver) {
        if (!ends_->pool) return urns_.try_emplace(0, ends_->candidates, ends_->left_out).first->second;
        const std::uint32_t zone = ends_->pool->main_zone(receiver);
        return urns_.try_emplace(zone, ends_->pool->members(zone)).first->second;
    }

    std::shared_ptr<const Ends> ends_;
    ArrivalTimes times_;
    sim::Random random_;
    std::map<std::uint32_t, Urn> urns_;  ///< By the pool's zones.
    /// Of the latest incast.
    TimedMessage message_;
    std::vector<NodeId> senders_;
    std::size_t sent_ = 0;
};

std::vector<Key> Incast::keys() {
    return with_arrivals({Key::required("to", Unit::node).or_words({"random"}),
                          Key::required("senders", Unit::integer, 1).as(Key::Form::one_or_nodes), SizeKey::key(),
                          HostsKey::key()});
}

Incast::Incast(const Settings& settings)
    : size_(settings), hosts_(settings), to_(settings.value("to")), senders_(settings.value("senders")) {
    if (Arrivals::are_asked_for(settings)) arrivals_.emplace(settings);
    if (arrivals_ && !settings.has("size")) throw std::invalid_argument("needs the key \"size\"");
    if (to_.is_word && senders_.is_list) throw KeyError("senders", "should be a number, since the receiver is random");
}

Identity Incast::identity(Plan& plan) const {
    Identity shape(name);
    if (arrivals_) arrivals_->add_to(shape, plan);
    add_selection(shape.add(size_.bytes(plan)), to_);
    add_selection(shape, senders_);
    return identity_with_hosts(plan, shape, hosts_);
}

double Incast::count_messages(Plan& plan) const {
    identity(plan);
    const auto senders = static_cast<double>(sender_count());
    if (!arrivals_) return senders;
    return senders * arrivals_->mean_count(plan, arrivals_->has_load()
                                                     ? Ends(*this, plan).demand(plan, size_.bytes(plan))
                                                     : Arrivals::Demand{});
}

void Incast::plan(Plan& plan) const {
    const auto ends = std::make_shared<Ends>(*this, plan);
    const std::uint64_t bytes = size_.bytes(plan);
    const Arrivals::Demand demand = ends->demand(plan, bytes);
    Messages messages(ends, bytes,
                      arrivals_ ? arrivals_->draw(plan, demand, identity(plan)) : ArrivalTimes(plan.start()),
                      identity(plan).stream(plan.seed()));
    const double incasts = arrivals_ ? arrivals_->mean_count(plan, demand) : 1;
    if (!is_worth_keeping(incasts * static_cast<double>(ends->count), ends->candidates.size() + ends->count))
        return add_each(plan, messages);
    ends->keep();
    plan.add_all(messages);
}

std::vector<Key> RandomFlows::keys() {
    return with_arrivals({Key::required("sizes", Unit::sizes, 1, max_flow_bytes), HostsKey::key()});
}

Identity RandomFlows::identity(Plan& plan) const {
    Identity shape(name);
    arrivals_.add_to(shape, plan);
    shape.add(sizes_.distribution ? static_cast<std::uint64_t>(mean_bytes()) : sizes_.count());
    return identity_with_hosts(plan, shape, hosts_);
}

double RandomFlows::count_messages(Plan& plan) const {
    return arrivals_.mean_count(plan, {pool_for(plan, hosts_, identity(plan))->capacity(1).outward_bps, mean_bytes()});
}

void RandomFlows::plan(Plan& plan) const {
    const auto pool = pool_for(plan, hosts_, identity(plan));
    const std::vector<NodeId>& hosts = pool->connected();
    const Arrivals::Demand demand{pool->capacity(1).outward_bps, mean_bytes()};
    RandomMessages messages({pool, hosts, sizes_}, arrivals_.draw(plan, demand, identity(plan)),
                            identity(plan).stream(plan.seed()));
    warn_of_unused(plan, hosts_, hosts.size());
    if (!is_worth_keeping(arrivals_.mean_count(plan, demand), hosts.size())) return add_each(plan, messages);
    plan.add_all(messages);
}

}  // namespace fmsim::models
