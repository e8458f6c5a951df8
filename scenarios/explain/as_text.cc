#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <functional>
#include <numeric>

#include "scenarios/explain/explanation.h"
#include "scenarios/results/tables.h"
#include "scenarios/text/input_error.h"
#include "sim/rough_figures.h"

namespace fmsim::scenarios {
namespace {

using models::HopTrace;
using models::PortId;
using sim::rough_bytes;
using sim::rough_time;
using sim::Time;
using Row = std::vector<std::string>;

/// Of each list. The JSON has all.
constexpr std::size_t most_listed = 8;

template <class T>
std::span<const T> first_of(const std::vector<T>& list) {
    return std::span(list).first(std::min(list.size(), most_listed));
}

std::string time_or_dash(Time time) { return time == Time{} ? "-" : rough_time(time); }
std::string count_or_dash(std::uint64_t count) { return count == 0 ? "-" : grouped(count); }

bool has_trouble(const HopTrace& hop) {
    return hop.drops + hop.header_drops + hop.trims + hop.marks > 0 || hop.paused > Time{};
}

class Writer {
public:
    explicit Writer(const Explanation& explanation)
        : explanation_(explanation),
          scenario_(explanation.scenario),
          trace_(explanation.trace),
          result_(trace_.result),
          total_(trace_.until - result_.start) {}

    std::string write() {
        heading();
        parts();
        hops();
        pauses();
        queues();
        competitors();
        text_.pop_back();
        return std::move(text_);
    }

private:
    void line(std::string_view text) { text_.append(text) += '\n'; }
    void more(std::size_t all, std::size_t shown) {
        if (all > shown) line(fmt::format("  and {} more, which --json lists", grouped(all - shown)));
    }
    /// `alignments` has a `<` or a `>` for each column.
    void table(const std::vector<Row>& rows, std::string_view alignments) {
        std::vector<std::size_t> widths(alignments.size());
        for (const Row& row : rows) {
            for (std::size_t i = 0; i < row.size(); ++i) widths[i] = std::max(widths[i], row[i].size());
        }
        for (const Row& row : rows) {
            std::string text;
            for (std::size_t i = 0; i < row.size(); ++i) {
                const std::string gap(widths[i] - row[i].size(), ' ');
                text += "  " + (alignments[i] == '<' ? row[i] + gap : gap + row[i]);
            }
            line(text.substr(0, text.find_last_not_of(' ') + 1));
        }
    }

    std::string route(std::span<const PortId> ports) const {
        std::string text(scenario_.node_names[scenario_.spec.source_of(ports.front())]);
        for (const PortId port : ports) text.append(" -> ").append(scenario_.node_names[scenario_.spec.peer_of(port)]);
        return text;
    }
    std::string link(PortId port) const { return route({&port, 1}); }
    std::string describe(models::FlowId id) const {
        const models::FlowSpec flow = scenario_.spec.flows[id];
        return fmt::format("{}, {} from {} to {}", scenario_.spec.transports[flow.transport].model.name,
                           flow.bytes ? rough_bytes(flow.bytes) : "endless", scenario_.node_names[flow.from],
                           scenario_.node_names[flow.to]);
    }
    std::string share(Time time) const {
        return sim::rough_share(static_cast<double>(time.count()) / static_cast<double>(total_.count()));
    }

    std::string outcome() const {
        if (const std::optional<double> ratio = slowdown(result_)) {
            return fmt::format("It took {}, which is {:.{}f} times its ideal {}.", rough_time(total_), *ratio,
                               *ratio < 100 ? 2 : 0, rough_time(result_.ideal_fct));
        }
        if (result_.finish != sim::never) return fmt::format("It took {}.", rough_time(total_));
        const std::string delivered = rough_bytes(result_.delivered_bytes);
        if (result_.gave_up != sim::never)
            return fmt::format("Its sender gave up after {}, with {} delivered.", rough_time(total_), delivered);
        return fmt::format("It did not finish, and delivered {}. This explains its first {}.", delivered,
                           rough_time(total_));
    }

    void heading() {
        line(fmt::format("Flow {}: {}, started at {}", explanation_.flow, describe(explanation_.flow),
                         rough_time(result_.start)));
        if (!explanation_.measure.empty()) line(fmt::format("It is the worst flow: {}.", explanation_.measure));
        line(outcome());
        line(fmt::format(
            "It sent {}, {} of them again, and had {}. {}", counted(result_.sent_packets, "data packet"),
            grouped(result_.retransmits), counted(result_.timeouts, "timeout"),
            explanation_.has_stored_row ? "The rerun gave its stored row." : "Flows are numbered as with rows: true."));
    }

    void parts() {
        std::array<std::size_t, models::cause_count> order{};
        std::iota(order.begin(), order.end(), 0);
        std::ranges::stable_sort(order, std::greater{}, [&](std::size_t cause) { return trace_.parts[cause]; });
        std::vector<Row> rows;
        for (const std::size_t cause : order) {
            const auto& [key, meaning] = name_of(static_cast<models::Cause>(cause));
            if (const Time time = trace_.parts[cause]; time > Time{})
                rows.push_back({std::string(key), rough_time(time), share(time), std::string(meaning)});
        }
        if (rows.empty()) return;
        line("\nWhere the time went");
        table(rows, "<>><");
    }

    void hop_table(const std::vector<HopTrace>& hops) {
        const bool trims = std::ranges::any_of(hops, &HopTrace::trims);
        std::vector<Row> rows{
            {"hop", "packets", "mean wait", "longest", "paused", "marks", "drops", trims ? "trims" : ""}};
        for (const HopTrace& hop : hops) {
            rows.push_back({link(hop.port), grouped(hop.packets), time_or_dash(hop.mean_wait()),
                            time_or_dash(hop.longest_wait), time_or_dash(hop.paused), count_or_dash(hop.marks),
                            count_or_dash(hop.drops), trims ? count_or_dash(hop.trims) : ""});
        }
        table(rows, "<>>>>>>>");
    }

    /// Of a sprayed flow's hundreds of links: those that lost most, and then those with the longest waits.
    void worst_hops(std::string_view title, std::vector<HopTrace> hops) {
        if (hops.empty()) return;
        std::ranges::stable_sort(hops, std::greater{}, [](const HopTrace& hop) {
            return std::tuple(hop.drops + hop.header_drops + hop.trims, hop.paused, hop.total_wait_ps);
        });
        const std::size_t all = hops.size();
        hops.resize(std::min(all, most_listed));
        line(title);
        hop_table(hops);
        more(all, hops.size());
    }

    void hops() {
        std::vector<HopTrace> on_path, elsewhere, back;
        for (const PortId port : trace_.path) on_path.push_back(*std::ranges::find(trace_.hops, port, &HopTrace::port));
        std::ranges::copy_if(trace_.hops, std::back_inserter(elsewhere),
                             [&](const HopTrace& hop) { return std::ranges::count(trace_.path, hop.port) == 0; });
        std::ranges::copy_if(trace_.reply_hops, std::back_inserter(back), has_trouble);
        if (!on_path.empty()) {
            line(fmt::format("\nPath{}: {}", elsewhere.empty() ? "" : " of its last packet", route(trace_.path)));
            hop_table(on_path);
        }
        worst_hops(on_path.empty() ? "\nIt got no further than" : "\nIts other packets also came to", elsewhere);
        worst_hops("\nIts acknowledgements were paused or dropped at", back);

        std::vector<Row> losses;
        for (const HopTrace& hop : trace_.hops) {
            if (hop.header_drops > 0)
                losses.push_back(
                    {link(hop.port), counted(hop.header_drops, "packet") + " without data, such as a SYN"});
        }
        for (const auto& [node, packets] : trace_.node_drops) {
            const bool has_bandwidths = !scenario_.spec.bandwidths.empty();
            losses.push_back(
                {std::string(scenario_.node_names[node]),
                 counted(packets, "packet") + ", for want of a route" + (has_bandwidths ? " or of bandwidth" : "")});
        }
        if (losses.empty()) return;
        line("\nAlso dropped");
        table(losses, "<<");
    }

    void pauses() {
        if (trace_.pauses.empty()) return;
        line("\nWhere its pauses began");
        for (const models::PauseChain& chain : first_of(trace_.pauses)) {
            const std::size_t unlisted = chain.flows.size() - first_of(chain.flows).size();
            const std::string flows = chain.flows.empty()
                                          ? "messages that have no row"
                                          : fmt::format("flow{} {}{}", chain.flows.size() > 1 ? "s" : "",
                                                        fmt::join(first_of(chain.flows), ", "),
                                                        unlisted ? fmt::format(" and {} more", grouped(unlisted)) : "");
            line(fmt::format("  {} at {}, for {}, congested by {}", rough_time(chain.time), link(chain.ports.front()),
                             link(chain.ports.back()), flows));
            if (chain.ports.size() > 2) line("    by way of " + route(chain.ports));
        }
        more(trace_.pauses.size(), most_listed);
    }

    void queues() {
        if (trace_.queues.empty()) return;
        std::vector<Row> rows;
        for (const auto& [port, time] : first_of(trace_.queues))
            rows.push_back({link(port), rough_time(time), share(time)});
        line("\nWhere it queued behind others");
        table(rows, "<>>");
        more(trace_.queues.size(), most_listed);
    }

    void competitors() {
        if (trace_.competitors.empty()) return;
        std::vector<Row> rows;
        for (const models::Competitor& other : first_of(trace_.competitors)) {
            const bool has_row = other.flow != models::none;
            rows.push_back({has_row ? fmt::format("flow {}", other.flow) : "other", rough_time(other.total()),
                            share(other.total()),
                            has_row ? describe(other.flow) : "PFC frames, and messages that have no row",
                            other.pause > Time{} ? rough_time(other.pause) + " of it by pauses" : ""});
        }
        line("\nWhose packets stood in front");
        table(rows, "<>><<");
        more(trace_.competitors.size(), most_listed);
    }

    const Explanation& explanation_;
    const Scenario& scenario_;
    const models::FlowTrace& trace_;
    const models::FlowResult& result_;
    const Time total_;
    std::string text_;
};

}  // namespace

std::string as_text(const Explanation& explanation) { return Writer(explanation).write(); }

}  // namespace fmsim::scenarios
