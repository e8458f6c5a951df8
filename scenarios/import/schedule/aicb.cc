// The workloads that AICB writes for SimAI: a header, and a row for each layer. Every GPU runs the same rows.
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include "scenarios/import/line_reader.h"
#include "scenarios/import/schedule/formats.h"
#include "scenarios/text/strings.h"
#include "scenarios/text/units.h"

namespace fmsim::scenarios {
namespace {

using namespace std::chrono_literals;
using models::CollectiveKind;
using models::HostActivity;
using Among = models::RankGroups::Kind;

/// A row becomes at most eight operations.
constexpr std::uint32_t max_rows = 1'000'000;

struct Header {
    bool is_micro = false;
    std::set<std::uint64_t> checkpoints;
    std::set<std::uint64_t> initiates;
    std::size_t line = 0;
};

struct Pass {
    Time compute;
    std::optional<CollectiveKind> kind;
    Among among;
    std::uint64_t bytes;
};

struct Row {
    std::string_view name;
    std::size_t line;
    Pass forward, input_gradient, weight_gradient;
    Time delay;
};

Header read_header(LineReader& words, ScheduleBuilder& builder) {
    words.next();
    Header header{.is_micro = words[0] == "MICRO", .line = words.line()};
    if (!header.is_micro && words[0] != "HYBRID_TRANSFORMER_FWD_IN_BCKWD" && words[0] != "HYBRID_TRANSFORMER") {
        words.refuse(fmt::format("the policy {} is not one of AICB's; Chakra's text converter makes a trace of it",
                                 in_quotes(words[0])));
    }
    ImportedSchedule& schedule = builder.schedule;
    const std::map<std::string_view, std::uint32_t*> sizes{{"model_parallel_NPU_group", &schedule.parallelism.tensor},
                                                           {"ep", &schedule.parallelism.expert},
                                                           {"expert_parallel_npu_group", &schedule.parallelism.expert},
                                                           {"pp", &schedule.parallelism.pipeline},
                                                           {"all_gpus", &schedule.ranks}};
    bool has_tensor_size = false;
    for (std::size_t i = 1; i < words.size(); i += 2) {
        const std::string_view key = words[i];
        if (i + 1 == words.size()) words.refuse(fmt::format("{} has no value", in_quotes(key)));
        if (const auto size = sizes.find(key); size != sizes.end()) {
            *size->second = static_cast<std::uint32_t>(words.count(i + 1, key, max_schedule_ranks));
            if (*size->second == 0) words.refuse(fmt::format("{} is 0", key));
            has_tensor_size |= size->second == &schedule.parallelism.tensor;
        } else if (key == "checkpoints" || key == "checkpoint_initiates") {
            const std::uint64_t count = words.count(i + 1, key);
            if (count > words.size() - i - 2) words.refuse(fmt::format("{} lacks some of its {} rows", key, count));
            std::set<std::uint64_t>& rows = key == "checkpoints" ? header.checkpoints : header.initiates;
            for (const std::size_t last = i + count; i < last; ++i) rows.insert(words.count(i + 2, "a row's number"));
        } else if (key == "vpp" || key == "ga" || key == "pp_comm" || key == "mode") {
            // The rows hold the accumulation already, no traffic between stages, and for inference no gradients.
            words.parse(i + 1, key, parse_number);
        } else {
            words.refuse(fmt::format("the header has the unknown key {}", in_quotes(key)));
        }
    }
    if (!header.is_micro && !has_tensor_size) words.refuse("the header lacks model_parallel_NPU_group");
    const auto [tensor, pipeline, expert] = schedule.parallelism;
    if (schedule.ranks % (std::uint64_t{tensor} * pipeline * expert) != 0) {
        words.refuse(
            fmt::format("all_gpus is {}, which is no multiple of model_parallel_NPU_group x pp x ep, "
                        "{} x {} x {}",
                        schedule.ranks, tensor, pipeline, expert));
    }
    if (pipeline > 1) {
        builder.warnings.push_back(
            located({words.file(), words.line()},
                    fmt::format("pp is {}, but the rows list no traffic between stages, so the iteration's time lacks "
                                "that and the pipeline's bubble; kind: training has both",
                                pipeline)));
    }
    return header;
}

Time read_nanoseconds(const LineReader& words, std::size_t index) {
    return words.parse(index, "a time", [](std::string_view word) { return parse_time(word, 1ns); });
}

Pass read_pass(const LineReader& words, std::size_t first, Among plain, ScheduleBuilder& builder) {
    constexpr std::array<std::pair<std::string_view, CollectiveKind>, 6> kinds{
        {{"ALLREDUCE", CollectiveKind::allreduce},
         {"ALLGATHER", CollectiveKind::allgather},
         {"REDUCESCATTER", CollectiveKind::reducescatter},
         {"ALLTOALL", CollectiveKind::alltoall},
         {"BROADCAST", CollectiveKind::broadcast},
         {"REDUCE", CollectiveKind::reduce}}};
    Pass pass{read_nanoseconds(words, first), {}, plain, words.count(first + 2, "a size", max_size_bytes)};
    const std::string_view word = words[first + 1];
    if (word == "NONE") return pass;
    const std::string_view name = word.substr(0, word.find('_')), suffix = word.substr(name.size());
    const auto* known = std::ranges::find_if(kinds, [&](const auto& kind) { return kind.first == name; });
    if (known == kinds.end() || (!suffix.empty() && suffix != "_EP" && suffix != "_DP_EP")) {
        words.refuse(
            fmt::format("{} is not NONE, or one of ALLREDUCE, ALLGATHER, REDUCESCATTER, ALLTOALL, BROADCAST "
                        "and REDUCE, which may end in _EP or _DP_EP",
                        in_quotes(word)));
    }
    if (!suffix.empty()) pass.among = suffix == "_EP" ? Among::expert : Among::expert_data;
    builder.count(pass.bytes);
    if (pass.bytes > 0) pass.kind = known->second;
    return pass;
}

std::vector<Row> read_rows(LineReader& words, const Header& header, ScheduleBuilder& builder) {
    words.next();
    words.expect(words.size() == 1, "the number of rows");
    const std::uint64_t count = words.count(0, "the number of rows", max_rows);
    const Among model = header.is_micro ? Among::all : Among::tensor, data = header.is_micro ? Among::all : Among::data;
    std::vector<Row> rows;
    for (std::uint64_t index = 0; index < count; ++index) {
        words.next_of(index, count, "row");
        words.expect(words.size() == 12,
                     "name -1 time collective bytes time collective bytes time collective bytes delay");
        rows.push_back({words[0], words.line(), read_pass(words, 2, model, builder),
                        read_pass(words, 5, model, builder), read_pass(words, 8, data, builder),
                        read_nanoseconds(words, 11)});
    }
    words.skip_rest(count, "row", builder.warnings);
    return rows;
}

/// For each initiating row, the row from which the forward pass is repeated.
std::map<std::size_t, std::size_t> recomputations(const Header& header, std::size_t rows, const std::string& file) {
    std::map<std::size_t, std::size_t> starts;
    const auto refuse = [&](const std::string& cause) { throw InputError({file, header.line}, cause); };
    for (const std::set<std::uint64_t>* listed : {&header.checkpoints, &header.initiates}) {
        if (!listed->empty() && *listed->rbegin() >= rows)
            refuse(fmt::format("the header names row {}, but there are {}, counted from 0", *listed->rbegin(), rows));
    }
    std::uint64_t earliest = 0;
    for (const std::uint64_t row : header.initiates) {
        const auto next = header.checkpoints.upper_bound(row);
        if (next == header.checkpoints.begin() || *std::prev(next) < earliest)
            refuse(fmt::format("row {} initiates a recomputation, but rows {} to {} have no checkpoint", row, earliest,
                               row));
        starts[row] = *std::prev(next);
        earliest = row;
    }
    return starts;
}

/// Lays passes end to end.
class Sequence {
public:
    explicit Sequence(ScheduleBuilder& builder) : builder_(builder) {}

    void add(const Row& row, const Pass& pass, HostActivity activity, bool blocks) {
        const std::string name = in_quotes(row.name);
        if (pass.compute > Time{}) {
            last_ = follow(builder_.add_compute(
                {.activity = activity, .processor = 0, .time = pass.compute, .place = row.line}, name));
        }
        if (!pass.kind) return;
        ImportedSchedule& schedule = builder_.schedule;
        const auto [known, is_new] = groups_.try_emplace(pass.among);
        Group& group = known->second;
        if (is_new) {
            group.number = static_cast<std::uint32_t>(schedule.groups.size());
            schedule.groups.push_back({pass.among});
        }
        const auto number = static_cast<std::uint32_t>(schedule.collectives.size());
        schedule.collectives.push_back({group.number, *pass.kind, pass.bytes});
        const std::uint32_t collective = follow(builder_.add(
            {.kind = Operation::Kind::collective, .number = number, .time = row.delay, .place = row.line}, name));
        if (!is_new) builder_.add_dependency({group.last, collective, false});
        group.last = collective;
        if (blocks) last_ = collective;
    }

private:
    struct Group {
        std::uint32_t number = 0;
        std::uint32_t last = 0;
    };

    std::uint32_t follow(std::uint32_t operation) {
        if (last_) builder_.add_dependency({*last_, operation, false});
        return operation;
    }

    ScheduleBuilder& builder_;
    std::optional<std::uint32_t> last_;
    std::map<Among, Group> groups_;
};

}  // namespace

bool is_aicb(std::string_view text) {
    text = trimmed(text);
    const std::string_view word(text.begin(), std::ranges::find_if(text, is_blank));
    return word.starts_with("HYBRID_") || word == "MICRO" || word == "DATA" || word == "MODEL" ||
           word == "DISTRIBUTED_INFERENCE";
}

void read_aicb(const ScheduleFile& file, ScheduleBuilder& builder) {
    LineReader header_words(file.path, file.bytes, ":"), words(file.path, file.bytes);
    const Header header = read_header(header_words, builder);
    words.next();
    const std::vector<Row> rows = read_rows(words, header, builder);
    const std::map<std::size_t, std::size_t> starts = recomputations(header, rows.size(), file.path);

    builder.begin_graph(file.path);
    Sequence sequence(builder);
    if (header.is_micro) {
        for (const Row& row : rows) {
            for (const Pass& pass : {row.forward, row.input_gradient, row.weight_gradient})
                sequence.add(row, pass, HostActivity::compute, true);
        }
    } else {
        const auto go_forward = [&](std::size_t first, std::size_t end) {
            for (std::size_t i = first; i < end; ++i)
                sequence.add(rows[i], rows[i].forward, HostActivity::forward, true);
        };
        go_forward(0, rows.size());
        for (std::size_t i = rows.size(); i-- > 0;) {
            if (const auto start = starts.find(i); start != starts.end()) go_forward(start->second, i);
            sequence.add(rows[i], rows[i].input_gradient, HostActivity::backward, true);
            sequence.add(rows[i], rows[i].weight_gradient, HostActivity::backward, false);
        }
    }
    builder.end_graph();
}

}  // namespace fmsim::scenarios
