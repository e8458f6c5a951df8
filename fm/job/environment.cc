#include "fm/job/environment.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <charconv>

#include "fm/job/placement.h"

namespace fmsim::fm {
namespace {

constexpr const char* transport_variable = "FMSIM_TRANSPORT";
constexpr const char* timeout_variable = "FMSIM_TIMEOUT_MS";
constexpr const char* interface_variable = "FMSIM_INTERFACE";
constexpr const char* encrypt_variable = "FMSIM_ENCRYPT";
constexpr const char* key_recipe = "export FMSIM_JOB_KEY=$(head -c 24 /dev/urandom | base64)";
constexpr std::chrono::seconds default_timeout{30};
/// Longer than any run, and short enough to add to a clock.
constexpr std::chrono::milliseconds endless_timeout = std::chrono::hours(24 * 365);

bool parse_encrypt(const std::string& text) {
    if (text != "on" && text != "off")
        throw Error(ErrorCode::bad_setup, fmt::format("{} is \"{}\"; choose on or off", encrypt_variable, text));
    return text == "on";
}

void inherit(JobOptions& options) {
    if (options.transport == TransportKind::automatic)
        options.transport = parse_transport(variable(transport_variable).value_or("auto"));
    if (const std::optional<long> inherited = number_variable(timeout_variable); inherited && !options.timeout)
        options.timeout.emplace(*inherited);
    if (options.interface.empty()) options.interface = variable(interface_variable).value_or("");
    if (!options.encrypt) options.encrypt = parse_encrypt(variable(encrypt_variable).value_or("on"));
}

}  // namespace

std::optional<std::string> variable(const char* name) {
    const char* value = std::getenv(name);
    if (value == nullptr || *value == '\0') return std::nullopt;
    return value;
}

std::optional<long> number_variable(const char* name) {
    const std::optional<std::string> text = variable(name);
    if (!text) return std::nullopt;
    long number = -1;
    const char* end = text->data() + text->size();
    if (std::from_chars(text->data(), end, number).ptr != end || number < 0)
        throw Error(ErrorCode::bad_setup, fmt::format("{} is \"{}\", which is not a whole number", name, *text));
    return number;
}

std::string address_variable(int rank) { return address_variable_prefix + std::to_string(rank); }

Environment own_environment() {
    Environment result;
    for (char** entry = environ; *entry != nullptr; ++entry) {
        const std::string_view text = *entry;
        const std::size_t equals = text.find('=');
        if (equals != std::string_view::npos) result.emplace(text.substr(0, equals), text.substr(equals + 1));
    }
    return result;
}

// Whoever overhears a handshake can test guesses at the key.
void check_given_key() {
    constexpr int least_characters = 16;
    const std::optional<std::string> key = variable(key_variable);
    const auto begins_character = [](unsigned char byte) { return (byte & 0xc0) != 0x80; };
    if (key && std::ranges::count_if(*key, begins_character) < least_characters)
        throw Error(ErrorCode::bad_setup,
                    fmt::format("{} has fewer than {} characters, and could be guessed; make one by {}", key_variable,
                                least_characters, key_recipe));
}

std::string key_from_environment(const std::string& why_not_mpi) {
    if (const std::optional<std::string> key = variable(key_variable)) return *key;
    throw Error(ErrorCode::bad_setup,
                fmt::format("{}the ranks need a shared secret: give them all the same {}, as by {}", why_not_mpi,
                            key_variable, key_recipe));
}

Environment environment_for(const JobOptions& options, int rank, int ranks) {
    // Each is set, as the ranks would otherwise inherit those of a job that this one was started from.
    return {{rank_variable, std::to_string(rank)},
            {ranks_variable, std::to_string(ranks)},
            {transport_variable,
             options.transport == TransportKind::automatic ? "" : std::string(name_of(options.transport))},
            {timeout_variable, std::to_string(options.timeout.value().count())},
            {interface_variable, options.interface},
            {encrypt_variable, options.encrypt.value() ? "on" : "off"}};
}

JobOptions with_inherited_defaults(JobOptions options) {
    if (!started_by_rank()) inherit(options);
    options.encrypt = options.encrypt.value_or(true);
    options.timeout = std::min(options.timeout.value_or(default_timeout), endless_timeout);
    if (options.timeout->count() <= 0) throw Error(ErrorCode::bad_setup, "the timeout must be at least 1ms");
    if (!options.notify) options.notify = [](const std::string& text) { fmt::print(stderr, "fmsim: {}\n", text); };
    return options;
}

}  // namespace fmsim::fm
