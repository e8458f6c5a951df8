// What the nodes of a Chakra trace mean.
#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "scenarios/import/schedule/chakra_groups.h"
#include "scenarios/import/schedule/dry_run.h"
#include "scenarios/import/schedule/formats.h"
#include "scenarios/import/schedule/gzip.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

using models::CollectiveKind;
using models::ScheduledCollective;
using Type = ChakraNode::Type;

enum Processor : std::uint8_t { gpu, cpu, memory };
constexpr std::uint64_t barrier = 9;

CollectiveKind kind_of(std::uint64_t comm_type) {
    switch (comm_type) {
        case 0:
        case barrier:
            return CollectiveKind::allreduce;
        case 1:
            return CollectiveKind::reduce;
        case 2:
            return CollectiveKind::allgather;
        case 3:
        case 4:
            throw std::invalid_argument(
                fmt::format("is a {}, which fmsim cannot replay; write it as sends and receives",
                            comm_type == 3 ? "gather" : "scatter"));
        case 5:
            return CollectiveKind::broadcast;
        case 6:
            return CollectiveKind::alltoall;
        case 7:
        case 8:
            return CollectiveKind::reducescatter;
        default:
            throw std::invalid_argument(fmt::format("has the unknown comm_type {}", comm_type));
    }
}

std::string name_of(const ChakraNode& node) { return node.name.empty() ? "" : in_quotes(node.name); }

[[noreturn]] void refuse_node(const std::string& file, const ChakraNode& node, std::string_view predicate) {
    throw InputError({file},
                     fmt::format("node {}{}{} {}", node.id, node.name.empty() ? "" : " ", name_of(node), predicate));
}

/// `nodes` are in the order of their ids.
std::optional<std::uint32_t> position_of(const std::vector<ChakraNode>& nodes, std::uint64_t id) {
    const auto found = std::ranges::lower_bound(nodes, id, {}, &ChakraNode::id);
    if (found == nodes.end() || found->id != id) return std::nullopt;
    return static_cast<std::uint32_t>(found - nodes.begin());
}

/// In a trace from PyTorch, `ctrl_deps` names a node's caller, which is no order of execution. Where the converter's
/// attributes have been stripped, such a trace still shows by its CPU's nodes, and by the lists making no sense.
bool has_callers_as_ctrl_deps(const ChakraFile& file) {
    if (file.is_from_pytorch) return true;
    if (std::ranges::none_of(file.nodes, &ChakraNode::is_cpu_op)) return false;
    OperationGraph trial;
    trial.operations.resize(file.nodes.size());
    for (std::uint32_t i = 0; i < file.nodes.size(); ++i) {
        for (const auto* ids : {&file.nodes[i].ctrl_deps, &file.nodes[i].data_deps}) {
            for (const std::uint64_t id : *ids) {
                const std::optional<std::uint32_t> before = position_of(file.nodes, id);
                if (!before) return true;
                trial.dependencies.push_back({*before, i, false});
            }
        }
    }
    index_dependencies(trial);
    return topological_order(trial).size() < file.nodes.size();
}

class TraceReader {
public:
    explicit TraceReader(ScheduleBuilder& builder) : builder_(builder), schedule_(builder.schedule), groups_(builder) {}

    void read_rank(const ScheduleFile& file) {
        ChakraFile content = read_chakra_file(file);
        std::vector<ChakraNode>& nodes = content.nodes;
        std::ranges::stable_sort(nodes, {}, &ChakraNode::id);
        if (const auto twin = std::ranges::adjacent_find(nodes, {}, &ChakraNode::id); twin != nodes.end())
            refuse_node(file.path, *twin, "has the same id as another");
        if (rank_ == 0 && is_aicb(content.input_file) && builder_.options.compute_scale == 1) {
            builder_.warnings.push_back(
                located({file.path},
                        "Chakra's text converter wrote cycles as microseconds, and so they are read, as "
                        "ASTRA-sim does; compute_scale: 0.001 makes them nanoseconds"));
        }
        builder_.begin_graph(file.path);
        const auto for_each_node = [&](auto visit) {
            for (const ChakraNode& node : nodes) {
                try {
                    visit(node);
                } catch (const std::invalid_argument& error) {
                    refuse_node(file.path, node, error.what());
                }
            }
        };
        for_each_node([&](const ChakraNode& node) { groups_.read_listed(node); });
        for_each_node([&](const ChakraNode& node) { add(node); });
        const bool follows_ctrl_deps = !has_callers_as_ctrl_deps(content);
        for_each_node([&](const ChakraNode& node) {
            add_dependencies(nodes, node, node.data_deps);
            if (follows_ctrl_deps) add_dependencies(nodes, node, node.ctrl_deps);
        });
        builder_.end_graph();
        pair_collectives();
        groups_.next_rank();
        ++rank_;
    }

    /// The options with a GPU's speed, if the trace has only amounts of work and they have none.
    std::optional<ScheduleOptions> with_default_speed() const {
        ScheduleOptions options = builder_.options;
        if (has_durations_ || options.flops || options.memory_bandwidth || !(has_num_ops_ || has_tensor_sizes_))
            return {};
        if (has_num_ops_) options.flops = 4e14;
        if (has_tensor_sizes_) options.memory_bandwidth = {16'000'000'000'000};
        return options;
    }

    void finish() {
        require_all_members();
        const ScheduleOptions& options = builder_.options;
        if (options.flops && !has_num_ops_) throw models::KeyError("flops", "has no use, as no node has num_ops");
        if (options.memory_bandwidth && !has_tensor_sizes_)
            throw models::KeyError("memory_bandwidth", "has no use, as no node has a tensor_size");
        dry_run(builder_);
    }

private:
    /// A group's collectives so far, as the first rank to list each has it.
    struct Listed {
        std::uint32_t collective;
        RankOperation first;
        std::uint32_t members = 1;
    };

    void add(const ChakraNode& node) {
        const bool communicates =
            node.type == Type::send || node.type == Type::receive || node.type == Type::collective;
        // PyTorch's CPU launches a collective in a node of the same type, which says nothing of it.
        const bool only_launches =
            node.is_cpu_op && !node.comm_size && !node.comm_type && !node.comm_src && !node.comm_dst;
        if (node.type == Type::invalid || node.type == Type::metadata) {
            builder_.add({.place = node.id}, name_of(node));
        } else if (!communicates || only_launches) {
            add_compute(node);
        } else {
            if (node.comm_size > max_size_bytes)
                throw std::invalid_argument(fmt::format("has a comm_size above the limit of {}", max_size_bytes));
            node.type == Type::collective ? add_collective(node) : add_transfer(node);
        }
    }

    void add_compute(const ChakraNode& node) {
        const ScheduleOptions& options = builder_.options;
        has_durations_ |= node.duration_micros > 0;
        has_num_ops_ |= node.num_ops > 0;
        has_tensor_sizes_ |= node.tensor_size > 0;
        // The roofline: a node is bound by its arithmetic or by its memory.
        double seconds = options.flops ? static_cast<double>(node.num_ops) / *options.flops : 0;
        if (options.memory_bandwidth) {
            seconds = std::max(seconds, static_cast<double>(node.tensor_size) * 8 /
                                            static_cast<double>(options.memory_bandwidth->bits_per_second));
        }
        const double picoseconds = seconds > 0 ? seconds * 1e12 : static_cast<double>(node.duration_micros) * 1e6;
        if (picoseconds >= static_cast<double>(sim::max_time.count()))
            throw std::invalid_argument("takes longer than the limit of 53 days");
        const bool moves_memory = node.type == Type::load || node.type == Type::store;
        builder_.add_compute({.is_overhead = node.is_cpu_op,
                              .processor = node.is_cpu_op ? cpu
                                           : moves_memory ? memory
                                                          : gpu,
                              .time = Time(std::llround(picoseconds)),
                              .place = node.id},
                             name_of(node));
    }

    std::uint32_t size_of(std::uint32_t group) const {
        const std::vector<std::uint32_t>& ranks = schedule_.groups[group].ranks;
        return ranks.empty() ? schedule_.ranks : static_cast<std::uint32_t>(ranks.size());
    }
    std::uint32_t member_of(std::uint32_t group, std::uint32_t position) const {
        const std::vector<std::uint32_t>& ranks = schedule_.groups[group].ranks;
        return ranks.empty() ? position : ranks[position];
    }

    std::uint32_t peer_of(const ChakraNode& node) {
        const bool is_send = node.type == Type::send;
        const std::string_view own_key = is_send ? "comm_src" : "comm_dst", key = is_send ? "comm_dst" : "comm_src";
        if (const auto own = is_send ? node.comm_src : node.comm_dst; own && *own != rank_) {
            throw std::invalid_argument(
                fmt::format("has the {} {}, in the file of rank {}", own_key, static_cast<std::int64_t>(*own), rank_));
        }
        if (const auto peer = is_send ? node.comm_dst : node.comm_src) {
            if (*peer < schedule_.ranks) return static_cast<std::uint32_t>(*peer);
            throw std::invalid_argument(fmt::format("has the {} {}, but the trace's last file is that of rank {}", key,
                                                    static_cast<std::int64_t>(*peer), schedule_.ranks - 1));
        }
        const std::uint32_t group = groups_.group_of(node);
        if (size_of(group) == 2) return member_of(group, member_of(group, 0) == rank_ ? 1 : 0);
        throw std::invalid_argument(
            fmt::format("has no {}, which Chakra's converter leaves out of PyTorch's sends and receives; in a group "
                        "of {} the peer cannot be told",
                        key, counted(size_of(group), "rank")));
    }

    void add_transfer(const ChakraNode& node) {
        const bool is_send = node.type == Type::send;
        if (is_send && !node.comm_size) throw std::invalid_argument("is a send without a comm_size");
        builder_.add({.kind = is_send ? Operation::Kind::send : Operation::Kind::receive,
                      .mode = Operation::Mode::acknowledged,
                      .peer = peer_of(node),
                      // Chakra has no wildcards, so -1 is a tag like any other.
                      .tag = node.comm_tag == Operation::any_tag ? UINT32_MAX : node.comm_tag,
                      .bytes = node.comm_size.value_or(0),
                      .place = node.id},
                     name_of(node));
    }

    void add_collective(const ChakraNode& node) {
        if (!node.comm_type) throw std::invalid_argument("is a collective without a comm_type");
        if (!node.comm_size && *node.comm_type != barrier)
            throw std::invalid_argument("is a collective without a comm_size");
        if (schedule_.ranks == 1) throw std::invalid_argument("is a collective, but no other rank has a file");
        ScheduledCollective collective{groups_.group_of(node), kind_of(*node.comm_type), node.comm_size.value_or(0)};
        builder_.count(collective.bytes);
        const std::uint32_t size = size_of(collective.groups);
        if (collective.kind == CollectiveKind::allgather) {
            // comm_size is one rank's input.
            if (collective.bytes > max_size_bytes / size)
                throw std::invalid_argument(fmt::format("gathers more than the limit of {} bytes", max_size_bytes));
            collective.bytes *= size;
        }
        collective.bytes = std::max<std::uint64_t>(collective.bytes, 1);
        const auto root = collective.kind == CollectiveKind::broadcast ? node.comm_src
                          : collective.kind == CollectiveKind::reduce  ? node.comm_dst
                                                                       : std::nullopt;
        for (std::uint32_t position = 0; root && position < size; ++position) {
            if (member_of(collective.groups, position) == *root) collective.root = position;
        }
        builder_.add({.kind = Operation::Kind::collective,
                      .number = static_cast<std::uint32_t>(schedule_.collectives.size()),
                      .bytes = node.comm_size.value_or(0),
                      .place = node.id},
                     name_of(node));
        schedule_.collectives.push_back(collective);
    }

    void add_dependencies(const std::vector<ChakraNode>& nodes, const ChakraNode& node,
                          const std::vector<std::uint64_t>& ids) {
        for (const std::uint64_t id : ids) {
            const std::optional<std::uint32_t> before = position_of(nodes, id);
            if (!before) throw std::invalid_argument(fmt::format("depends on node {}, which the file lacks", id));
            builder_.add_dependency({*before, static_cast<std::uint32_t>(&node - nodes.data()), false});
        }
    }

    /// Collectives have no tags: the first of a group on one rank is its first on the others. Until now each of this
    /// rank's has had an entry of its own, after the `paired_` that ranks share.
    void pair_collectives() {
        listed_.resize(schedule_.groups.size());
        std::map<std::uint32_t, std::size_t> counts;
        std::vector<ScheduledCollective> fresh;
        std::vector<std::pair<std::uint32_t, std::uint32_t>> numbers;
        OperationGraph& graph = builder_.graph();
        for (const std::uint32_t position : topological_order(graph)) {
            const Operation& operation = graph.operations[position];
            if (operation.kind != Operation::Kind::collective) continue;
            const ScheduledCollective& own = schedule_.collectives[operation.number];
            std::vector<Listed>& listed = listed_[own.groups];
            const std::size_t index = counts[own.groups]++;
            if (index == listed.size()) {
                listed.push_back({static_cast<std::uint32_t>(paired_ + fresh.size()), {rank_, position}});
                fresh.push_back(own);
            } else {
                require_alike({rank_, position}, listed[index].first, index);
                ++listed[index].members;
            }
            numbers.emplace_back(position, listed[index].collective);
        }
        for (const auto& [position, number] : numbers) graph.operations[position].number = number;
        schedule_.collectives.resize(paired_);
        schedule_.collectives.insert(schedule_.collectives.end(), fresh.begin(), fresh.end());
        paired_ = schedule_.collectives.size();
    }

    void require_alike(RankOperation at, RankOperation first, std::size_t index) const {
        const ScheduledCollective &own = schedule_.collectives[schedule_[at].number],
                                  &other = schedule_.collectives[schedule_[first].number];
        if (own.kind == other.kind && own.bytes == other.bytes) return;
        builder_.refuse(
            at, fmt::format("the schedule cannot finish: collective {} of a group is {} of {}, but also {} of {}",
                            index + 1, schedule_.describe(at), counted(schedule_[at].bytes, "byte"),
                            schedule_.describe(first), counted(schedule_[first].bytes, "byte")));
    }

    void require_all_members() const {
        for (std::uint32_t group = 0; group < listed_.size(); ++group) {
            for (const Listed& listed : listed_[group]) {
                if (listed.members == size_of(group)) continue;
                const auto has_it = [&](std::uint32_t rank) {
                    return std::ranges::any_of(schedule_.graphs[rank].operations, [&](const Operation& operation) {
                        return operation.kind == Operation::Kind::collective && operation.number == listed.collective;
                    });
                };
                std::uint32_t position = 0;
                while (has_it(member_of(group, position))) ++position;
                builder_.refuse(
                    listed.first,
                    fmt::format("the schedule cannot finish: {} waits for rank {}, which has only {} in "
                                "that group",
                                schedule_.describe(listed.first), member_of(group, position),
                                counted(static_cast<std::size_t>(&listed - listed_[group].data()), "collective")));
            }
        }
    }

    ScheduleBuilder& builder_;
    ImportedSchedule& schedule_;
    ChakraGroups groups_;
    std::uint32_t rank_ = 0;
    std::vector<std::vector<Listed>> listed_;  ///< By group.
    std::size_t paired_ = 0;
    bool has_durations_ = false;
    bool has_num_ops_ = false;
    bool has_tensor_sizes_ = false;
};

}  // namespace

ImportedSchedule import_chakra(std::span<const ScheduleFile> files, const ScheduleOptions& options,
                               std::vector<std::string>& warnings) {
    if (options.eager_limit) throw models::KeyError("eager_limit", "applies only to GOAL");
    const std::size_t earlier_warnings = warnings.size();
    ScheduleBuilder builder(options, warnings);
    builder.schedule.ranks = static_cast<std::uint32_t>(files.size());
    builder.schedule.serves_oldest_first = false;
    builder.schedule.places_are_lines = false;
    TraceReader reader(builder);
    std::string storage;
    std::uint64_t total_bytes = 0;
    for (const ScheduleFile& file : files) {
        const std::string_view bytes = unpacked(file, storage);
        total_bytes += bytes.size();
        if (total_bytes > max_trace_bytes) {
            throw InputError({file.path},
                             fmt::format("with this file, the trace unpacks to more than the limit of {} GiB",
                                         max_trace_bytes >> 30));
        }
        reader.read_rank({file.path, bytes});
    }
    if (const std::optional<ScheduleOptions> timed = reader.with_default_speed()) {
        warnings.resize(earlier_warnings);
        warnings.push_back(located({files.front().path},
                                   "the trace has amounts of work and no durations, so it runs on the default GPU; for "
                                   "another, change flops: 4e14 and memory_bandwidth: 2TB/s"));
        return import_chakra(files, *timed, warnings);
    }
    reader.finish();
    return std::move(builder.schedule);
}

}  // namespace fmsim::scenarios
