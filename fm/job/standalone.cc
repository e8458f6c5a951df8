// An endpoint over one given transport, outside any job.
#include <fmsim/fm/job.h>
#include <fmt/format.h>

#include "fm/engine.h"
#include "fm/job/hosts.h"

namespace fmsim::fm {
namespace {

/// Hears of failures only from the transport.
class LoneSupervisor : public Supervisor {
public:
    explicit LoneSupervisor(std::unique_ptr<Transport> transport) : transport_(std::move(transport)) {}
    virtual ~LoneSupervisor() = default;

    int alarm() const override { return -1; }

protected:
    void record_loss(const PeerUnreachable& peer) override {
        failure_.emplace(peer.rank, fmt::format("rank {} is lost: {}", peer.rank, peer.what()), 1, true);
        failed_ = true;
    }
    JobFailed failure() override { return *failure_; }

    std::unique_ptr<Transport> transport_;
    std::optional<JobFailed> failure_;
};

/// The supervisor is a base so that it and the transport exist before the engine and after it.
class StandaloneEngine : private LoneSupervisor, public Endpoint::Engine {
public:
    StandaloneEngine(int rank, int ranks, std::unique_ptr<Transport> transport)
        : LoneSupervisor(std::move(transport)),
          Engine({rank, std::vector(ranks, transport_.get()), this, ranks > usable_cpus()}) {}
};

}  // namespace

std::unique_ptr<Endpoint> make_endpoint(int rank, int ranks, std::unique_ptr<Transport> transport) {
    check_rank_count(ranks);
    check_rank(rank, ranks);
    return std::make_unique<Endpoint>(std::make_unique<StandaloneEngine>(rank, ranks, std::move(transport)));
}

}  // namespace fmsim::fm
