#include "fm/job/hosts.h"

#include <fmsim/fm/job.h>
#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <fstream>
#include <map>
#include <sstream>

#include "fm/tcp/address.h"

namespace fmsim::fm {
namespace {

[[noreturn]] void refuse(const std::string& message) { throw Error(ErrorCode::bad_setup, message); }

// A name goes to ssh, which would take one that begins with a dash for an option.
void check_host(std::string_view host) {
    const auto allowed = [](unsigned char letter) {
        return std::isalnum(letter) != 0 || std::string_view("-._@:%").find(letter) != std::string_view::npos;
    };
    if (host.empty() || host.front() == '-' || !std::ranges::all_of(host, allowed))
        refuse(fmt::format("\"{}\" is not a host name", host));
}

int parse_slots(std::string_view text) {
    int slots = 0;
    if (std::from_chars(text.begin(), text.end(), slots).ptr != text.end() || slots < 1 || slots > max_ranks)
        refuse(fmt::format("\"{}\" is not a number of ranks from 1 to the limit of {}", text, max_ranks));
    return slots;
}

/// Adds HOST, HOST:N or HOST slots=N. Other settings of an Open MPI host file are no concern of ours.
void add_entry(std::vector<std::string>& hosts, const std::string& entry) {
    std::istringstream words(entry);
    std::string host;
    if (!(words >> host)) return;
    int slots = 1;
    // An IPv6 address has several colons of its own, so a count can follow it only after brackets.
    if (const std::size_t colon = host.rfind(':');
        colon != std::string::npos && (colon == host.find(':') || host[colon - 1] == ']')) {
        slots = parse_slots(std::string_view(host).substr(colon + 1));
        host.erase(colon);
    }
    if (const std::size_t start = host.rfind('@') + 1; host[start] == '[' && host.ends_with(']'))
        host.erase(host.size() - 1).erase(start, 1);
    check_host(host);
    for (std::string word; words >> word;) {
        if (constexpr std::string_view key = "slots="; word.starts_with(key)) {
            slots = parse_slots(std::string_view(word).substr(key.size()));
        } else if (!word.starts_with("max_slots=") && !word.starts_with("max-slots=")) {
            refuse(fmt::format("\"{}\" follows {}, where only slots=N may", word, host));
        }
    }
    hosts.insert(hosts.end(), slots, host);
    check_rank_count(static_cast<int>(hosts.size()));
}

/// `hosts` with this machine's entries empty, and its first one in front.
std::vector<std::string> slots_of(std::vector<std::string> hosts) {
    std::map<std::string, bool> is_here;
    for (std::string& host : hosts) {
        check_host(host);
        if (!is_here.contains(host)) is_here[host] = tcp::is_this_machine(without_user(host));
        if (is_here[host]) host.clear();
    }
    const auto first_here = std::ranges::find(hosts, "");
    if (first_here != hosts.end()) std::rotate(hosts.begin(), first_here, hosts.end());
    return hosts;
}

}  // namespace

std::string without_user(const std::string& host) { return host.substr(host.rfind('@') + 1); }

void check_rank_count(int ranks) {
    if (ranks < 1) refuse("a job needs at least one rank");
    if (ranks > max_ranks) refuse(fmt::format("{} ranks are past the limit of {}", ranks, max_ranks));
}

std::vector<std::string> parse_hosts(std::string_view list) {
    std::vector<std::string> hosts;
    std::istringstream entries{std::string(list)};
    for (std::string entry; std::getline(entries, entry, ',');) add_entry(hosts, entry);
    if (hosts.empty()) refuse("the list of hosts is empty");
    return hosts;
}

std::vector<std::string> read_hostfile(const std::string& path) {
    constexpr std::uintmax_t max_file_bytes = 1 << 20;
    std::ifstream file(path);
    if (!file) refuse(fmt::format("{}: {}", path, std::generic_category().message(errno)));
    std::string text(max_file_bytes + 1, '\0');
    text.resize(file.read(text.data(), std::ssize(text)).gcount());
    if (text.size() > max_file_bytes) refuse(fmt::format("{}: past the limit of {} bytes", path, max_file_bytes));
    if (constexpr std::string_view byte_order_mark = "\xEF\xBB\xBF"; text.starts_with(byte_order_mark))
        text.erase(0, byte_order_mark.size());
    if (text.find('\0') != std::string::npos) refuse(path + ": this is not text in UTF-8; save it as such");
    // A line ends in LF, CR LF or CR.
    for (std::size_t index = 0; index < text.size(); ++index) {
        if (text[index] == '\r') text[index] = text[index + 1] == '\n' ? ' ' : '\n';
    }

    std::vector<std::string> hosts;
    std::istringstream lines(text);
    int number = 1;
    for (std::string line; std::getline(lines, line); ++number) {
        try {
            add_entry(hosts, line.substr(0, line.find('#')));
        } catch (const Error& error) {
            refuse(fmt::format("{}:{}: {}", path, number, error.what()));
        }
    }
    if (hosts.empty()) refuse(path + ": it names no host");
    return hosts;
}

int ranks_for(const std::vector<std::string>& hosts) {
    const std::vector<std::string> slots = slots_of(hosts);
    return static_cast<int>(slots.size()) + (!slots.empty() && slots.front().empty() ? 0 : 1);
}

std::vector<std::string> place_ranks(int ranks, const std::vector<std::string>& hosts) {
    check_rank_count(ranks);
    std::vector<std::string> placed(ranks);
    const std::vector<std::string> slots = slots_of(hosts);
    if (slots.empty()) return placed;
    const int unlisted = slots.front().empty() ? 0 : 1;
    for (int rank = 1; rank < ranks; ++rank) placed[rank] = slots[(rank - unlisted) % slots.size()];
    return placed;
}

}  // namespace fmsim::fm
