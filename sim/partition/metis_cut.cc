#include "sim/partition/metis_cut.h"

#include <metis.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstdlib>
#include <new>
#include <numeric>
#include <stdexcept>

namespace fmsim::sim {
namespace {

/// METIS sums weights in 32 bits.
constexpr double total_weight = 1 << 24;
constexpr real_t tolerated_imbalance = 1.015F;

/// METIS seeds the C library's generator, and treats SIGTERM and SIGABRT as its own errors (GKlib's gk_sigtrap). This
/// keeps both from the host. It raises SIGABRT when memory runs out and leaves the handler by longjmp, so that one
/// cannot be blocked.
class HostState {
public:
    HostState() : generator_(initstate(1, reinterpret_cast<char*>(scratch_.data()), sizeof(scratch_))) {
        sigset_t terminate;
        sigemptyset(&terminate);
        sigaddset(&terminate, SIGTERM);
        pthread_sigmask(SIG_BLOCK, &terminate, &mask_);
        sigaction(SIGTERM, nullptr, &on_terminate_);
        sigaction(SIGABRT, nullptr, &on_abort_);
    }
    HostState(const HostState&) = delete;
    HostState& operator=(const HostState&) = delete;
    ~HostState() {
        sigaction(SIGABRT, &on_abort_, nullptr);
        sigaction(SIGTERM, &on_terminate_, nullptr);
        pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
        setstate(generator_);
    }

private:
    std::array<std::int32_t, 32> scratch_{};
    char* generator_;
    sigset_t mask_{};
    struct sigaction on_terminate_ {};
    struct sigaction on_abort_ {};
};

/// Asked for many parts at once, METIS prints complaints when one comes out empty. So it only ever makes two.
class Bisector {
public:
    Bisector(const GroupGraph& graph, std::span<const double> shares, int seed)
        : graph_(graph), shares_(shares), seed_(seed), rank_(graph.size()), index_(graph.size()) {}

    /// Spreads `groups`, which are all those that now have rank `first`, over `ranks` ranks from there.
    void spread(std::span<std::uint32_t> groups, int first, int ranks) {
        if (ranks == 1 || groups.size() <= 1) return;
        const int lower = ranks / 2;
        const auto share_of = [&](int count) { return std::accumulate(&shares_[first], &shares_[first] + count, 0.0); };
        // METIS refuses a part without a share.
        const auto side =
            bisect(groups, std::clamp(static_cast<real_t>(share_of(lower) / share_of(ranks)), 1e-4F, 1 - 1e-4F));
        for (std::size_t i = 0; i < groups.size(); ++i)
            if (side[i] != 0) rank_[groups[i]] = first + lower;
        const auto upper = std::stable_partition(groups.begin(), groups.end(),
                                                 [&](std::uint32_t group) { return rank_[group] == first; });
        const auto kept = static_cast<std::size_t>(upper - groups.begin());
        spread(groups.first(kept), first, lower);
        spread(groups.subspan(kept), first + lower, ranks - lower);
    }

    std::vector<std::int32_t> ranks() && { return std::move(rank_); }

private:
    struct Adjacency {
        std::vector<idx_t> first{0}, to, weight;
    };

    Adjacency adjacency(std::span<const std::uint32_t> groups) {
        for (std::size_t i = 0; i < groups.size(); ++i) index_[groups[i]] = static_cast<idx_t>(i);
        Adjacency result;
        std::size_t most_edges = 0;
        double total = 0;
        for (const auto group : groups) {
            most_edges += graph_.edges(group).size();
            for (const auto& edge : graph_.edges(group)) total += edge.cost;
        }
        const double scale = total > 0 ? total_weight / total : 0;
        result.to.reserve(most_edges);
        result.weight.reserve(most_edges);
        for (const auto group : groups) {
            for (const auto& edge : graph_.edges(group)) {
                if (rank_[edge.to] != rank_[group]) continue;
                result.to.push_back(index_[edge.to]);
                result.weight.push_back(1 + static_cast<idx_t>(edge.cost * scale));
            }
            result.first.push_back(static_cast<idx_t>(result.to.size()));
        }
        return result;
    }

    std::vector<idx_t> weights(std::span<const std::uint32_t> groups) const {
        double total = 0;
        for (const auto group : groups) total += graph_.load[group];
        std::vector<idx_t> result;
        for (const auto group : groups)
            result.push_back(1 + static_cast<idx_t>(graph_.load[group] / total * total_weight));
        return result;
    }

    std::vector<idx_t> bisect(std::span<const std::uint32_t> groups, real_t first_share) {
        auto edges = adjacency(groups);
        auto weight = weights(groups);
        auto vertices = static_cast<idx_t>(groups.size());
        idx_t constraints = 1;
        std::array shares{first_share, 1 - first_share};
        real_t imbalance = tolerated_imbalance;
        std::array<idx_t, METIS_NOPTIONS> options{};
        METIS_SetDefaultOptions(options.data());
        options[METIS_OPTION_SEED] = seed_;
        // All ranks wait for this, and the Refiner follows.
        options[METIS_OPTION_NITER] = 2;
        idx_t parts = 2;
        idx_t cut = 0;
        std::vector<idx_t> side(groups.size());
        const int status = METIS_PartGraphRecursive(&vertices, &constraints, edges.first.data(), edges.to.data(),
                                                    weight.data(), nullptr, edges.weight.data(), &parts, shares.data(),
                                                    &imbalance, options.data(), &cut, side.data());
        if (status == METIS_ERROR_MEMORY) throw std::bad_alloc();
        if (status != METIS_OK) throw std::runtime_error("METIS could not partition the graph");
        return side;
    }

    const GroupGraph& graph_;
    std::span<const double> shares_;
    int seed_;
    std::vector<std::int32_t> rank_;
    std::vector<idx_t> index_;  ///< A group's place among those being bisected.
};

}  // namespace

std::vector<std::int32_t> cut_with_metis(const GroupGraph& graph, std::span<const double> shares, int seed) {
    const HostState restored_on_return;
    std::vector<std::uint32_t> groups(graph.load.size());
    std::iota(groups.begin(), groups.end(), 0);
    Bisector bisector(graph, shares, seed);
    bisector.spread(groups, 0, static_cast<int>(shares.size()));
    return std::move(bisector).ranks();
}

}  // namespace fmsim::sim
