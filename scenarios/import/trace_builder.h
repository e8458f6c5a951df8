#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>

#include "scenarios/import/limits.h"
#include "scenarios/import/packed_flows.h"
#include "scenarios/import/trace.h"
#include "scenarios/text/input_error.h"
#include "scenarios/text/name_index.h"

namespace fmsim::scenarios {

/// What all trace formats share: end points, and the checks of a flow. Throws InputError.
class TraceBuilder {
public:
    TraceBuilder(const std::string& file, ImportedTrace::Naming naming, PackedFlows* packed = nullptr)
        : file_(file), packed_(packed) {
        trace_.naming = naming;
    }

    void add_flow(std::string_view from, std::string_view to, std::uint64_t bytes, Time start, std::size_t line) {
        if (from.empty() || to.empty()) throw InputError({file_, line}, "the flow lacks an end point");
        if (from == to)
            throw InputError({file_, line}, fmt::format("the flow goes from {} to itself", in_quotes(from)));
        if (flows_++ == max_imported_flows) refuse_too_many({file_, line}, "flows", max_imported_flows);
        const auto at = static_cast<std::uint32_t>(line);
        const ImportedTrace::Flow flow{end_point(from, at), end_point(to, at), bytes, start, at};
        packed_ ? packed_->push_back(flow) : trace_.flows.push_back(flow);
    }

    ImportedTrace& trace() { return trace_; }

private:
    std::uint32_t end_point(std::string_view name, std::uint32_t line) {
        const auto [index, added] = names_.add(name);
        if (added) trace_.end_points.push_back({std::string(name), line});
        return index;
    }

    const std::string& file_;
    PackedFlows* packed_;
    std::uint64_t flows_ = 0;
    ImportedTrace trace_;
    NameIndex names_;
};

/// The bytes of a size that counts `bare_unit` where it has no unit. Throws ValueError.
std::uint64_t parse_flow_size(std::string_view text, std::uint64_t bare_unit);

/// What the file declares.
std::uint64_t count_htsim_flows(const std::string& file, std::string_view text);
ImportedTrace read_htsim_matrix(const std::string& file, std::string_view text, const TraceOptions& options);

}  // namespace fmsim::scenarios
