#include "scenarios/load/links.h"

#include <fmsim/models/identity.h>
#include <fmt/format.h>

#include "models/link/rate_trace.h"
#include "scenarios/load/limits.h"

namespace fmsim::scenarios {
namespace {

constexpr std::string_view queue_example = "{kind: droptail, limit: 100p}";
/// A queue with one of these marks as it says, and gets no default marks.
constexpr std::array<std::string_view, 2> marking_keys{"ecn_threshold", "ecn"};

bool has_key(const models::ModelType& type, std::string_view name) {
    return std::ranges::find(type.keys, name, &models::Key::name) != type.keys.end();
}

/// A model of `type` that keeps what it has in common with an `inherited` one of another.
models::ModelChoice convert(const models::ModelChoice& inherited, const models::ModelType* inherited_type,
                            const models::ModelType& type) {
    models::ModelChoice model = default_model(type);
    for (std::size_t from = 0; from < inherited.values.size(); ++from) {
        const models::Key& key = inherited_type->keys[from];
        const auto same = std::ranges::find(type.keys, key.name, &models::Key::name);
        if (same == type.keys.end() || same->unit != key.unit) continue;
        model.values[same - type.keys.begin()] = inherited.values[from];
    }
    return model;
}

// The slowest packet, sent at the last instant, must arrive at a time that the kernel can still count and refuse.
constexpr Time longest_sending =
    models::wire_time(models::max_payload_bytes + models::max_header_bytes + models::max_overhead_bytes, {1});
static_assert(longest_sending + 2 * limits::link_delay < sim::never - sim::max_time);

Time read_one_delay(const Node& node) { return read_time(node, limits::link_delay); }

void read_delay(Node& node, DirectionSettings& settings) {
    if (node.is_list()) node.fail("is a list; a range is written {uniform: [1ms, 20ms]}");
    if (!node.is_map()) {
        settings.profile.delay = read_one_delay(node);
        settings.delay_spread = {};
        return;
    }
    node.allow_keys(names_of(declared::delay_range));
    Node& range = node.at("uniform");
    if (range.items().size() != 2) range.fail("should be two times, as in [1ms, 20ms]");
    settings.profile.delay = read_one_delay(range.children.front());
    settings.delay_spread = read_one_delay(range.children.back()) - settings.profile.delay;
    if (settings.delay_spread < Time{}) range.fail("should have the shorter time first");
}

void read_loss(Node& node, models::LinkProfile& profile) {
    profile.bursts = {};
    if (!node.is_map()) {
        profile.loss = read_probability(node);
        return;
    }
    node.allow_keys(names_of(declared::loss_bursts));
    profile.bursts = {read_probability(node.at("good_to_bad")), read_probability(node.at("bad_to_good")),
                      read_probability(node.fill("in_bad", "1"))};
    profile.loss = read_probability(node.fill("in_good", "0"));
    if (profile.bursts.bad_to_good == 0) node.at("bad_to_good").refuse("should be above 0, or a burst never ends");
}

/// Whether a `rate` is a key of `set_link`, or of its `reverse`.
bool is_set_by_event(const Node& rate) {
    const Node* keys = rate.parent && rate.parent->key == "reverse" ? rate.parent->parent : rate.parent;
    return keys && keys->key == "set_link";
}

}  // namespace

LinkReader::LinkReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec, Inputs& inputs,
                       Migration& migration)
    : default_keys_(defaults), registry_(registry), spec_(spec), traces_(spec, inputs), migration_(migration) {
    defaults.allow_keys(keys());
    for (const Node& written : defaults.members()) written_defaults_.insert(written.key);
    defaults.fill("rate", "10Gbps");
    defaults.fill("delay", "1us");
    defaults.fill("overhead", "0B");
    defaults.fill("loss", "0");
    defaults.fill("weight", "1");
    Node& queue = defaults.fill_map("queue");
    queue.members(queue_example);
    queue.fill("kind", "droptail");
    queue.fill("limit", "auto");
    spec_.queues.push_back(read_queue(queue, {.model = {}}));
    defaults_ = read(defaults, LinkSettings{});
    has_weights_ = defaults_[0].profile.weight != 1 || defaults_[1].profile.weight != 1;
}

void LinkReader::replace_default(std::string_view key, const std::string& value) {
    default_keys_.at(key).text = value;
    Node offered;
    offered.fill(key, value);
    Node* reverse = default_keys_.find("reverse");
    defaults_[0] = read_direction(offered, defaults_[0]);
    if (!reverse || !reverse->find(key)) defaults_[1] = read_direction(offered, defaults_[1]);
}

LinkSettings LinkReader::read(Node& map, LinkSettings settings) {
    if (settings[0] == settings[1]) {
        settings.fill(read_direction(map, settings[0]));
    } else {
        // Reading for one direction may fill in queue keys, which must hold for both, as in the resolved text.
        read_direction(map, settings[1]);
        for (DirectionSettings& direction : settings) direction = read_direction(map, direction);
    }
    if (Node* reverse = map.find("reverse")) {
        reverse->allow_keys(direction_keys());
        settings[1] = read_direction(*reverse, settings[1]);
    }
    return settings;
}

LinkSettings LinkReader::read(Node& map, models::ProfilePair profiles, PortId port) {
    const PortId there = port % 2, back = 1 - there;
    const LinkSettings named = read(map, {{{spec_.profiles[profiles[there]]}, {spec_.profiles[profiles[back]]}}});
    return {named[there], named[back]};
}

DirectionSettings LinkReader::read_direction(Node& map, DirectionSettings settings) {
    models::LinkProfile& profile = settings.profile;
    if (Node* rate = map.find("rate")) read_rate_of(*rate, profile);
    if (Node* delay = map.find("delay")) read_delay(*delay, settings);
    if (const Node* overhead = map.find("overhead")) {
        profile.overhead_bytes = static_cast<std::uint32_t>(read_size(*overhead, 0, models::max_overhead_bytes));
    }
    if (Node* loss = map.find("loss")) read_loss(*loss, profile);
    if (const Node* jitter = map.find("jitter")) profile.jitter = read_one_delay(*jitter);
    if (const Node* weight = map.find("weight")) {
        profile.weight = read_positive_number(*weight);
        has_weights_ = true;
    }
    if (Node* queue = map.find("queue"))
        profile.queue = intern(spec_.queues, read_queue(*queue, spec_.queues[profile.queue]));
    return settings;
}

void LinkReader::read_rate_of(Node& rate, models::LinkProfile& profile) {
    profile.trace = rate.is_map() ? traces_.read(rate) : models::none;
    const BitRate read = rate.is_map() ? spec_.rate_traces[profile.trace]->mean_rate() : read_rate(rate);
    profile.in_outage = read == BitRate{};
    if (!profile.in_outage) {
        profile.rate = read;
    } else if (!is_set_by_event(rate)) {
        rate.refuse("should be above 0; for an outage, use the event set_link");
    }
}

models::ProfilePair LinkReader::profiles_for(LinkId link, const LinkSettings& settings) {
    const std::uint32_t forward = profile_for(link, settings[0]);
    return {forward, settings[0] == settings[1] ? forward : profile_for(link, settings[1])};
}

std::uint32_t LinkReader::profile_for(LinkId link, const DirectionSettings& settings) {
    if (settings.delay_spread == Time{}) return intern(spec_.profiles, settings.profile);
    sim::Random random = models::Identity("delay").add(link).stream(spec_.seed);
    spec_.profiles.push_back(settings.profile);
    spec_.profiles.back().delay += Time(random.below(settings.delay_spread.count() + 1));
    return static_cast<std::uint32_t>(spec_.profiles.size() - 1);
}

models::QueueSpec LinkReader::read_queue(Node& map, models::QueueSpec queue) {
    const models::QueueType* inherited = models::Registry::find(registry_.queues(), queue.model.name);
    map.members(queue_example);
    const Node* kind = map.find("kind");
    const models::QueueType& type = kind ? read_named(*kind, registry_.queues()) : *inherited;
    if (kind && kind->overridden) drop_keys_of_other_kinds(map, type);
    for (const Node& member : map.members()) {
        const auto owns = [&](const models::QueueType& other) { return has_key(other, member.key); };
        const auto owner = std::ranges::find_if(registry_.queues(), owns);
        if (owner == registry_.queues().end() || owns(type)) continue;
        member.fail("is a key of " + owner->name + " queues, and this one's kind is " + type.name);
    }
    map.allow_keys(names_of(declared::queue) + names_of(type.keys));

    const auto is_written = [&](std::string_view key) { return map.find(key) != nullptr; };
    const bool decides_marks = std::ranges::any_of(marking_keys, is_written);
    const auto is_inherited = [&](std::string_view key) {
        return inherited && has_key(*inherited, key) && has_key(type, key);
    };
    queue.marks_by_default =
        !decides_marks && (queue.marks_by_default || std::ranges::none_of(marking_keys, is_inherited));
    if (&type != inherited) {
        queue.model = convert(queue.model, inherited, type);
        fill_model_keys(map, type, queue.model);
        // Written out, these would pass for the user's decision.
        for (const std::string_view key : marking_keys) {
            if (!decides_marks) map.erase(key);
        }
    }
    if (Node* limit = map.find("limit")) {
        queue.limits_shared_buffer = !is_auto(*limit);
        queue.limit = is_auto(*limit) ? models::QueueSpec().limit : read_queue_size(*limit);
        if (queue.limit.amount == 0 && limit->is_scalar())
            migration_.refuse_size(*limit, "holds no packet; for no limit to speak of, write a large one, such as 1GB");
        if (!is_auto(*limit)) note_size(limit);
    }
    read_model_keys(map, type, queue.model);
    check_model(map, type, queue.model);
    for (const models::Key& key : type.keys) {
        if (key.unit == models::Unit::queue_size) note_size(map.find(key.name));
    }
    return queue;
}

/// Most simulators count a queue in packets, and few users mean less than a full packet.
void LinkReader::note_size(Node* size) {
    constexpr double full_packet_bytes = 1500;
    if (!size || !size->is_scalar()) return;
    if (const auto bare = to_number(size->text); bare && *bare > 0 && *bare < full_packet_bytes)
        migration_.refuse_size(*size, fmt::format("has no unit; write {0}p for packets, or {0}B for bytes", *bare));
    queue_sizes_.push_back(size);
}

/// Lets `--set` and sweeps change the kind of a queue that the file configures as another.
void LinkReader::drop_keys_of_other_kinds(Node& map, const models::QueueType& type) const {
    map.members().remove_if([&](const Node& member) {
        const auto owns = [&](const models::QueueType& other) { return has_key(other, member.key); };
        return !member.overridden && !owns(type) && std::ranges::any_of(registry_.queues(), owns);
    });
}

}  // namespace fmsim::scenarios
