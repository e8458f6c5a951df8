// The keys that describe a link and its queue.
#pragma once

#include <array>
#include <set>

#include "scenarios/load/migration.h"
#include "scenarios/load/model_keys.h"
#include "scenarios/load/rate_traces.h"

namespace fmsim::scenarios {

struct DirectionSettings {
    models::LinkProfile profile;
    Time delay_spread{};  ///< Each link draws its delay from `profile.delay` up to this much more.
    friend bool operator==(const DirectionSettings&, const DirectionSettings&) = default;
};

/// From a link's first end to its second, and back.
using LinkSettings = std::array<DirectionSettings, 2>;

/// Reads link keys, and keeps the spec's tables of profiles and queues.
class LinkReader {
public:
    /// `defaults` is `defaults.link`.
    LinkReader(Node& defaults, const models::Registry& registry, models::NetworkSpec& spec, Inputs& inputs,
               Migration& migration);

    static Words keys() { return direction_keys() + names_of(declared::link_reverse); }
    const LinkSettings& defaults() const { return defaults_; }
    /// Whether the user wrote this key of `defaults.link`.
    bool has_written_default(std::string_view key) const { return written_defaults_.contains(key); }
    /// Before any link is read.
    void replace_default(std::string_view key, const std::string& value);

    /// `settings` with the link keys of `map` applied. The caller refuses unknown ones.
    LinkSettings read(Node& map, LinkSettings settings);
    /// The same for a link that has `profiles`, and whose ends `map` names in the direction of `port`.
    LinkSettings read(Node& map, models::ProfilePair profiles, PortId port);
    /// The profiles that `link` gets from `settings`.
    models::ProfilePair profiles_for(LinkId link, const LinkSettings& settings);

    RateTraces& traces() { return traces_; }

    /// Whether the keys read so far give any link a weight of its own.
    bool has_weights() const { return has_weights_; }
    /// The limits and thresholds written in queues so far, but those that are insisted on.
    const std::vector<Node*>& queue_sizes() const { return queue_sizes_; }

private:
    static Words direction_keys() { return names_of(declared::link_direction); }
    DirectionSettings read_direction(Node& map, DirectionSettings settings);
    void read_rate_of(Node& rate, models::LinkProfile& profile);
    std::uint32_t profile_for(LinkId link, const DirectionSettings& settings);
    models::QueueSpec read_queue(Node& map, models::QueueSpec queue);
    void note_size(Node* size);
    void drop_keys_of_other_kinds(Node& map, const models::QueueType& type) const;

    Node& default_keys_;
    std::set<std::string, std::less<>> written_defaults_;
    const models::Registry& registry_;
    models::NetworkSpec& spec_;
    RateTraces traces_;
    Migration& migration_;
    bool has_weights_ = false;
    std::vector<Node*> queue_sizes_;
    LinkSettings defaults_;
};

}  // namespace fmsim::scenarios
