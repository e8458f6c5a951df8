#include "fm/job/remote_script.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <iterator>
#include <sstream>

namespace fmsim::fm {
namespace {

std::string start_in_background(const RankCommand& command, const std::string& host, const Invitation& invitation) {
    Environment environment = command.environment;
    environment[host_variable] = host;
    if (const auto call_back = invitation.call_backs.find(command.rank); call_back != invitation.call_backs.end())
        environment[address_variable(command.rank)] = tcp::text_of(call_back->second);
    // ssh passes on no variable, and all ranks must choose the same fabric.
    for (const auto& [name, value] : own_environment()) {
        const auto plain = [](unsigned char letter) { return std::isalnum(letter) != 0 || letter == '_'; };
        if (name.starts_with("FI_") && std::ranges::all_of(name, plain)) environment.emplace(name, value);
    }
    std::string line;
    for (const auto& [name, value] : environment) line += fmt::format("{}={} ", name, shell_word(value));
    for (const std::string_view word : command.words) line += shell_word(word) + ' ';
    return line + "</dev/null 3<&- & pids=\"$pids $!\"; ";
}

std::string export_invitation(const Invitation& invitation) {
    const std::string own = shell_word(tcp::text_of(invitation.addresses));
    // Behind a NAT, only the other side knows by which address it sees us.
    const std::string seen = fmt::format("[${{SSH_CONNECTION%% *}}]:{}", invitation.addresses.front().port);
    return fmt::format("export {}={} {}={}; ", key_variable, shell_word(invitation.key), coordinator_variable,
                       invitation.chosen ? fmt::format("{}\"${{SSH_CONNECTION:+,{}}}\"", own, seen)
                                         : fmt::format("\"${{SSH_CONNECTION:+{},}}\"{}", seen, own));
}

/// A word of the commands that names a file by a path from this folder.
std::optional<std::string> file_named_in(const std::vector<RankCommand>& commands) {
    for (const RankCommand& command : commands) {
        for (const std::string& word : command.words) {
            std::error_code too_long;
            const bool on_path = &word == &command.words.front() && word.find('/') == std::string::npos;
            if (!on_path && !word.starts_with('/') && std::filesystem::exists(word, too_long)) return word;
        }
    }
    return std::nullopt;
}

// Where the folder is missing, the login's own must not stand in for it: its files are not those that were meant. The
// ranks get an empty one, as deep as the real one. They need the real one if they then fail, or write there.
std::string enter_folder(const std::string& host, const std::vector<RankCommand>& commands, FolderNeed need) {
    const std::string folder = std::filesystem::current_path();
    std::string if_missing = fmt::format(
        R"(scratch=$(mktemp -d) && mkdir -p "$scratch"{0} && cd "$scratch"{0} || exit 2)", shell_word(folder));
    if (need == FolderNeed::unknown) {
        const std::optional<std::string> file = file_named_in(commands);
        if_missing = file ? fmt::format("tell {}; exit 2", shell_word("which is needed for " + *file))
                          : if_missing + "; tell 'so its ranks start in an empty one'; told=1";
    }
    return fmt::format(
        R"(tell() {{ printf '%s, %s\n' {} "$1" >&2; }}; scratch=; told=; cd {} 2>/dev/null || {{ {}; }}; )",
        shell_word(fmt::format("fmsim: {} has no folder {}", host, folder)), shell_word(folder), if_missing);
}

constexpr const char* leave_folder =
    R"(if [ "$scratch" ]; then cd /; find "$scratch" -depth -type d -exec rmdir {} + 2>/dev/null; )"
    R"(if [ -d "$scratch" ]; then tell "which its ranks need: what they wrote is under $scratch"; )"
    R"([ $status != 0 ] || status=2; )"
    R"(elif [ $status != 0 ] && [ $status != 75 ] && [ -z "$told" ]; then tell 'so its ranks ran in an empty one'; fi; fi; )";

constexpr const char* pass_on_signals =
    R"({ while read -r name; do kill -s "$name" $pids; done; kill -s KILL $pids; } <&3 >/dev/null 2>&1 & watcher=$!; )";

// Ranks that hear of a loss exit with 1, so any other failure says more.
constexpr const char* await_ranks =
    R"(status=0; for pid in $pids; do wait $pid || { last=$?; [ $status -gt 1 ] || status=$last; }; done 2>/dev/null; )"
    R"(kill $watcher 2>/dev/null; )";

}  // namespace

std::string shell_word(std::string_view text) {
    std::string word = "'";
    for (const char letter : text)
        word += letter == '\'' ? R"('\'')" : letter == '\n' ? R"('"$newline"')" : std::string(1, letter);
    return word + '\'';
}

std::vector<std::string> ssh_command(const std::string& host) {
    std::istringstream ssh(variable("FMSIM_SSH").value_or("ssh"));
    std::vector<std::string> words(std::istream_iterator<std::string>(ssh), {});
    if (words.empty()) words.emplace_back("ssh");
    words.push_back(host);
    words.emplace_back(R"(exec sh -c 'read -r script && eval "$script"')");
    return words;
}

std::string remote_script(const std::string& host, const std::vector<RankCommand>& commands,
                          const Invitation& invitation, FolderNeed need) {
    std::string script = R"(newline=$(printf '\n.'); newline=${newline%.}; exec 3<&0; pids=; )";
    script += export_invitation(invitation) + enter_folder(host, commands, need);
    for (const RankCommand& command : commands) script += start_in_background(command, host, invitation);
    return script + pass_on_signals + await_ranks + leave_folder + "exit $status";
}

}  // namespace fmsim::fm
