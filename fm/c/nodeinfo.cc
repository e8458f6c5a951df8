#include "fm/c/nodeinfo.h"

#include <fmsim/fm.h>
#include <fmt/format.h>
#include <unistd.h>

#include <charconv>
#include <cstdlib>
#include <filesystem>
#include <fstream>

#include "fm/job/environment.h"
#include "fm/job_key.h"

namespace fmsim::fm::c {
namespace {

namespace fs = std::filesystem;

constexpr const char* default_port = "23456";

/// Removes the text up to `separator`, or all of it, and returns that.
std::string_view take_until(std::string_view& text, char separator) {
    const std::string_view head = text.substr(0, text.find(separator));
    text.remove_prefix(std::min(head.size() + 1, text.size()));
    return head;
}

std::string_view trimmed(std::string_view text) {
    text.remove_prefix(std::min(text.find_first_not_of(" \t\r\n"), text.size()));
    return text.substr(0, text.find_last_not_of(" \t\r\n") + 1);
}

unsigned number(std::string_view text) {
    text = trimmed(text);
    unsigned value = 0;
    const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), value);
    if (error != std::errc() || end != text.data() + text.size())
        throw std::invalid_argument(fmt::format("\"{}\" is not a number", text));
    return value;
}

void add_host(std::vector<std::string>& hosts, const std::string& name, unsigned copies) {
    if (name.empty() || copies == 0) throw std::invalid_argument("an entry names no host");
    if (copies > MAX_PE - hosts.size()) throw std::invalid_argument(fmt::format("the limit is {} nodes", MAX_PE));
    hosts.insert(hosts.end(), copies, name);
}

void add_entry(std::vector<std::string>& hosts, std::string_view entry) {
    const unsigned copies = entry.find('@') == entry.npos ? 1 : number(take_until(entry, '@'));
    if (entry.starts_with('#')) entry.remove_prefix(1);
    if (entry.find('(') == entry.npos) return add_host(hosts, std::string(entry), copies);

    if (!entry.ends_with(')')) throw std::invalid_argument(fmt::format("\"{}\" does not end in )", entry));
    entry.remove_suffix(1);
    const std::string_view prefix = take_until(entry, '(');
    while (!entry.empty()) {
        std::string_view range = take_until(entry, ';');
        const unsigned first = number(take_until(range, '-')), last = range.empty() ? first : number(range);
        for (unsigned i = first; i <= last; ++i) add_host(hosts, fmt::format("{}{}", prefix, i), copies);
    }
}

/// libSynk programs are started without a secret. This one is private to the user, and is the same on machines that
/// share a home folder.
std::string key_in_home_folder() {
    const std::optional<std::string> home = variable("HOME");
    if (!home) throw Error(ErrorCode::bad_setup, "there is no HOME to keep a key in; set FMSIM_JOB_KEY");
    const fs::path file = fs::path(*home) / ".fmsim-job-key";
    if (!fs::exists(file)) {
        // Nodes start at once, so the file appears whole, and only the first one to link it counts.
        std::string draft = file.string() + ".XXXXXX";
        if (const int descriptor = mkstemp(draft.data()); descriptor >= 0) {
            close(descriptor);
            std::ofstream(draft) << random_token() << '\n';
            std::error_code another_was_first;
            fs::create_hard_link(draft, file, another_was_first);
            fs::remove(draft);
        }
    }
    std::string key;
    if (std::ifstream(file) >> key) return key;
    throw Error(ErrorCode::bad_setup, fmt::format("cannot keep a key in {}; set FMSIM_JOB_KEY", file.string()));
}

bool described_by_nodeinfo() { return !Job::inherited_placement() && variable("NODEINFO"); }

}  // namespace

Nodes parse_nodeinfo(std::string_view text) {
    try {
        std::string_view rest = text;
        const unsigned count = number(take_until(rest, ':'));
        Nodes nodes;
        for (std::string_view list = take_until(rest, ':'); !list.empty();)
            add_entry(nodes.hosts, trimmed(take_until(list, ',')));
        if (nodes.hosts.size() != count)
            throw std::invalid_argument(fmt::format("it counts {} nodes but names {}", count, nodes.hosts.size()));
        const unsigned index = number(take_until(rest, ':'));
        if (index >= count) throw std::invalid_argument(fmt::format("index {} is not below {}", index, count));
        nodes.rank = static_cast<int>(index);
        return nodes;
    } catch (const std::invalid_argument& cause) {
        throw Error(ErrorCode::bad_setup,
                    fmt::format("NODEINFO is \"{}\": {}; write count:host,host,...:index", text, cause.what()));
    }
}

Nodes nodes_of_environment() {
    if (described_by_nodeinfo()) return parse_nodeinfo(*variable("NODEINFO"));
    const Placement placement = Job::inherited_placement().value_or(Placement{});
    if (placement.ranks > MAX_PE)
        throw Error(ErrorCode::bad_setup, fmt::format("the limit for libSynk programs is {} nodes", MAX_PE));
    return {std::vector<std::string>(placement.ranks, "localhost"), placement.rank};
}

Job join_job_of_environment() {
    const Nodes nodes = nodes_of_environment();
    if (!described_by_nodeinfo() || nodes.hosts.size() == 1) return Job::join();

    if (!variable(key_variable)) {
        const std::string key = key_in_home_folder().append(variable("FMTCP_SESSIONNAME").value_or(""));
        setenv(key_variable, key.c_str(), 1);
    }
    const std::string port = variable("FMTCP_MASTERPORT").value_or(default_port);
    return Job::join(
        Placement{nodes.rank, static_cast<int>(nodes.hosts.size()), fmt::format("{}:{}", nodes.hosts[0], port)});
}

}  // namespace fmsim::fm::c
