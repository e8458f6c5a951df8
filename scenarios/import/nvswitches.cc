#include "scenarios/import/nvswitches.h"

#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "scenarios/import/ambiguous_input.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

using Kind = ImportedNode::Kind;
constexpr std::uint32_t none = std::numeric_limits<std::uint32_t>::max();

class Servers {
public:
    Servers(const std::string& file, ImportedGraph& graph)
        : file_(file), graph_(graph), homes_(graph.nodes.size(), none) {
        for_each_link([&](ImportedLink&, std::uint32_t gpu, std::uint32_t nvswitch) {
            if (graph.nodes[gpu].kind != Kind::host)
                refuse(nvswitch, "has a link to the switch " + graph.nodes[gpu].name);
            homes_[gpu] = std::min(homes_[gpu], nvswitch);
        });
        for_each_link([&](ImportedLink&, std::uint32_t gpu, std::uint32_t nvswitch) {
            if (homes_[nvswitch] == none) homes_[nvswitch] = homes_[gpu];
            if (homes_[nvswitch] != homes_[gpu]) refuse(nvswitch, "shares only some of its GPUs with another");
        });
    }

    void drop_losses() {
        std::size_t lossy = 0;
        for_each_link([&](ImportedLink& link, std::uint32_t, std::uint32_t) {
            lossy += link.loss > 0;
            link.loss.reset();
        });
        if (lossy > 0)
            warn(fmt::format("ignored the error rate of {} to NVSwitches, which lose nothing", counted(lossy, "link")));
    }

    void merge_links() {
        std::vector<ImportedLink*> kept(graph_.nodes.size());
        for_each_link([&](ImportedLink& link, std::uint32_t gpu, std::uint32_t nvswitch) {
            if (nvswitch == homes_[gpu] && !kept[gpu]) kept[gpu] = &link;
        });
        for_each_link([&](ImportedLink& link, std::uint32_t gpu, std::uint32_t) {
            if (&link == kept[gpu]) return;
            if (std::optional<BitRate>& sum = kept[gpu]->rate; sum && link.rate)
                sum->bits_per_second +=
                    std::min(link.rate->bits_per_second, max_rate.bits_per_second - sum->bits_per_second);
            link.a = none;
        });
        const std::size_t merged = std::erase_if(graph_.links, [](const ImportedLink& link) { return link.a == none; });
        if (merged > 0)
            warn(fmt::format("added the rate of {} to that of the GPU's link to its first NVSwitch",
                             counted(merged, "link")));
        for (std::uint32_t node = 0; node < graph_.nodes.size(); ++node) {
            // Without a link, it makes no server.
            if (graph_.nodes[node].kind == Kind::nvswitch && homes_[node] != node)
                graph_.nodes[node].kind = Kind::forwarder;
        }
    }

private:
    /// Of an NVSwitch: with the link, its other end, and the NVSwitch.
    template <class Visit>
    void for_each_link(Visit visit) {
        for (ImportedLink& link : graph_.links) {
            if (graph_.nodes[link.a].kind == Kind::nvswitch) {
                visit(link, link.b, link.a);
            } else if (graph_.nodes[link.b].kind == Kind::nvswitch) {
                visit(link, link.a, link.b);
            }
        }
    }
    void warn(const std::string& text) { graph_.warnings.push_back(located({file_}, text)); }
    [[noreturn]] void refuse(std::uint32_t nvswitch, const std::string& predicate) const {
        throw AmbiguousInput(
            {file_, 2},
            fmt::format("the NVSwitch {} {}, so it makes no server; with nvswitches: false, all are ordinary switches",
                        graph_.nodes[nvswitch].name, predicate),
            "nvswitches");
    }

    const std::string& file_;
    ImportedGraph& graph_;
    /// By GPU and by NVSwitch: the first NVSwitch of its server.
    std::vector<std::uint32_t> homes_;
};

}  // namespace

void form_servers(const std::string& file, ImportedGraph& graph) {
    Servers servers(file, graph);
    servers.drop_losses();
    servers.merge_links();
}

}  // namespace fmsim::scenarios
