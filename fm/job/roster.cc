#include "fm/job/roster.h"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sys/stat.h>

#include <bit>
#include <fstream>
#include <iterator>
#include <sstream>

#include "fm/job/cpus.h"
#include "fm/job/environment.h"
#include "fm/tcp/address.h"

namespace fmsim::fm {
namespace {

/// The kernel and one of its namespaces.
std::string namespace_of(const std::string& kernel, const char* path) {
    struct stat status = {};
    ::stat(path, &status);
    return fmt::format("{}/{}", kernel, status.st_ino);
}

constexpr std::array text_fields{&Identity::transport,      &Identity::host,     &Identity::kernel,
                                 &Identity::machine,        &Identity::cpu_mask, &Identity::process_space,
                                 &Identity::process,        &Identity::secret,   &Identity::chosen_address,
                                 &Identity::other_addresses};

std::string encode(const Identity& identity) {
    Fields fields;
    for (const auto field : text_fields) fields.push_back(identity.*field);
    std::string& links = fields.emplace_back();
    for (const auto& [rank, ends] : identity.links) links += fmt::format("{} {} {}\n", rank, ends.near, ends.far);
    return pack(fields);
}

Identity decode(const std::string& packed, int sender) {
    const Fields fields = unpack(packed, text_fields.size() + 1, sender);
    Identity identity;
    for (std::size_t index = 0; index < text_fields.size(); ++index) identity.*text_fields[index] = fields[index];
    std::istringstream links(fields.back());
    for (int rank = 0; links >> rank;) links >> identity.links[rank].near >> identity.links[rank].far;
    return identity;
}

LinkEnds ends_of(const Identity& member, int peer) {
    const auto link = member.links.find(peer);
    return link == member.links.end() ? LinkEnds() : link->second;
}

}  // namespace

Identity identify(const JobOptions& options) {
    Identity own{.transport = std::string(name_of(options.transport)),
                 .host = variable(host_variable).value_or(tcp::host_name()),
                 .cpu_mask = cpu_mask(),
                 .process = std::to_string(::getpid()),
                 .secret = random_token()};
    if (!(std::ifstream("/proc/sys/kernel/random/boot_id") >> own.kernel)) own.kernel = tcp::host_name();
    own.machine = namespace_of(own.kernel, "/proc/self/ns/net");
    own.process_space = namespace_of(own.kernel, "/proc/self/ns/pid");
    if (!options.interface.empty()) own.chosen_address = tcp::interface_address(options.interface);
    return own;
}

Roster::Roster(Monitor& monitor, Identity own) : rank_(monitor.rank()) {
    // A rank that was forked is on rank 0's machine, and nothing needs its addresses again.
    if (own.chosen_address.empty() && !own.links.empty())
        own.other_addresses = fmt::format("{}", fmt::join(tcp::outward_addresses(), " "));
    const Fields packed = monitor.all_gather(encode(own));
    for (int rank = 0; rank < monitor.ranks(); ++rank) {
        const Identity& member = members_.emplace_back(decode(packed[rank], rank));
        monitor.set_host(rank, member.host);
        if (member.process_space == own.process_space) monitor.set_process(rank, std::stoi(member.process));
        machines_.insert(member.machine);
    }
}

JobKey Roster::session_key(std::string_view purpose) const { return JobKey(members_[0].secret + std::string(purpose)); }

int Roster::ranks_on_machine_of(int rank) const {
    return static_cast<int>(std::ranges::count(members_, members_[rank].machine, &Identity::machine));
}

std::string Roster::listening_address() const {
    if (machines() == 1) return tcp::loopback;
    return members_[rank_].chosen_address.empty() ? tcp::anywhere : members_[rank_].chosen_address;
}

std::string Roster::own_address() const {
    if (std::string address = listening_address(); address != tcp::anywhere) return address;
    if (!share_machine(rank_, 0)) return ends_of(members_[rank_], 0).near;
    // The ranks beside rank 0 have reached it over loopback, so only its link to an outsider shows the network.
    int outsider = 0;
    while (share_machine(outsider, 0)) ++outsider;
    return ends_of(members_[0], outsider).near;
}

std::vector<std::string> Roster::ways_to(int rank) const {
    const Identity& callee = members_[rank];
    // The control links show what is known to work: a machine's own address, and what a NAT makes of it.
    const bool beside_first = share_machine(rank, 0);
    const std::string own = beside_first ? ends_of(members_[0], rank_).near : ends_of(callee, 0).near;
    const std::string seen = beside_first ? ends_of(members_[rank_], 0).far : ends_of(members_[0], rank).far;
    std::vector<std::string> known{seen, own};
    if (!callee.chosen_address.empty()) {
        known = {callee.chosen_address, seen};
    } else if (!beside_first && !share_machine(rank_, 0)) {
        // Two machines behind one NAT reach each other best without it.
        known = {own, seen};
    }
    std::istringstream others(members_[beside_first ? 0 : rank].other_addresses);
    if (callee.chosen_address.empty()) known.insert(known.end(), std::istream_iterator<std::string>(others), {});

    std::vector<std::string> ways;
    for (const std::string& address : known) {
        const std::string number = tcp::without_interface(address);
        if (!number.empty() && std::ranges::count(ways, number) == 0) ways.push_back(number);
    }
    return ways;
}

bool Roster::crowded(int rank) const {
    std::string any_mask(members_[rank].cpu_mask.size(), '\0');
    int ranks = 0, cpus = 0;
    for (const Identity& member : members_) {
        if (member.kernel != members_[rank].kernel || member.cpu_mask.size() != any_mask.size()) continue;
        ++ranks;
        std::ranges::transform(any_mask, member.cpu_mask, any_mask.begin(), std::bit_or<char>());
    }
    for (const char bits : any_mask) cpus += std::popcount(static_cast<unsigned char>(bits));
    return ranks > std::min(cpus, cpu_quota().value_or(cpus));
}

}  // namespace fmsim::fm
