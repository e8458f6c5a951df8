#include "models/program/collective/entry.h"

namespace fmsim::models {
namespace {

bool has_root(CollectiveKind kind) { return kind == CollectiveKind::broadcast || kind == CollectiveKind::reduce; }

}  // namespace

std::vector<Key> CollectiveEntry::keys_of(CollectiveKind kind) {
    std::vector<Key> keys{HostsKey::key(),
                          Key::required("size", Unit::size, 1, max_flow_bytes),
                          {"gap", Unit::time, {0}},
                          {"repeat", Unit::integer, {1}, 1}};
    std::ranges::move(CollectiveKeys::keys(kind), std::back_inserter(keys));
    if (has_root(kind)) keys.push_back(Key::optional("root", Unit::node));
    return keys;
}

CollectiveEntry::CollectiveEntry(const Settings& settings, CollectiveKind kind)
    : kind_(kind),
      hosts_(settings),
      keys_(settings, kind),
      bytes_(settings.count("size")),
      gap_(settings.time("gap")),
      iterations_(settings.count("repeat")) {
    if (has_root(kind) && settings.has("root")) root_ = static_cast<NodeId>(settings.count("root"));
}

std::shared_ptr<const Collectives> CollectiveEntry::make_job(const Plan& plan) const {
    if (gap_ > sim::max_time - plan.start()) throw std::invalid_argument("starts, with its gap, after the time limit");
    const std::vector<NodeId> hosts = hosts_.first_of(plan.hosts());
    const auto root = static_cast<Member>(root_ ? std::ranges::find(hosts, *root_) - hosts.begin() : 0);
    if (root_ && root == hosts.size()) throw KeyError("root", "is not one of the collective's hosts");
    const auto job = std::make_shared<Collectives>(plan, iterations_, gap_);
    const std::uint32_t groups =
        job->add_groups(plan, {"", hosts, static_cast<std::uint32_t>(hosts.size()), keys_.channels});
    job->add_series(plan, {groups, kind_, bytes_, 1, keys_.algorithm, root, keys_.chunk_bytes});
    return job;
}

void CollectiveEntry::plan(Plan& plan) {
    job_ = make_job(plan);
    plan.set_job(job_);
    plan.run_on(hosts_.first_of(plan.hosts()));
}

void CollectiveEntry::go_on(Host& state, ProgramContext& host) const {
    for (; state.iteration < iterations_; ++state.iteration) {
        if (gap_ > Time{}) return host.set_timer(host.now() + gap_, 0);
        if (!job_->begin(state.runs, {0, state.iteration, 0}, host)) return;
    }
    host.finish();
}

void CollectiveEntry::end_iteration(Host& state, ProgramContext& host) const {
    ++state.iteration;
    go_on(state, host);
}

void CollectiveEntry::on_timer(Host& state, std::uint64_t, ProgramContext& host) const {
    if (job_->begin(state.runs, {0, state.iteration, 0}, host)) end_iteration(state, host);
}

void CollectiveEntry::on_chunk(Host& state, const Arrival& arrival, ProgramContext& host) const {
    if (job_->on_chunk(state.runs, arrival, host)) end_iteration(state, host);
}

void CollectiveEntry::on_completion(Host& state, std::uint64_t number, ProgramContext& host) const {
    if (job_->on_completion(state.runs, number, host)) end_iteration(state, host);
}

}  // namespace fmsim::models
