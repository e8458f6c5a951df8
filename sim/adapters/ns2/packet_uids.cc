#include "sim/adapters/ns2/packet_uids.h"

#include <fmt/format.h>

#include <charconv>

namespace fmsim::sim::ns2 {

std::optional<std::string_view> PacketUids::corrected(std::string_view line) {
    constexpr std::string_view start = " -1";
    constexpr std::ptrdiff_t digits_and_sign = 11;
    std::string_view result = line;
    bool replaced = false;
    for (std::size_t at = line.find(start); at != std::string_view::npos; at = line.find(start, at + 1)) {
        const char* const number = line.data() + at + 1;
        std::int64_t stand_in = 0;
        const char* const end = std::from_chars(number, line.data() + line.size(), stand_in).ptr;
        const std::string_view rest = line.substr(end - line.data());
        if (end - number != digits_and_sign || rest.starts_with('.')) continue;
        const auto rank = static_cast<std::size_t>((stand_in - lowest_stand_in) / span_);
        const auto index = static_cast<std::size_t>((stand_in - lowest_stand_in) % span_);
        if (replaced || rank >= true_uids_.size() || index >= true_uids_[rank].size()) return {};
        const fmt::format_int uid(true_uids_[rank][index]);
        result = line_.assign(line, 0, at + 1).append(uid.data(), uid.size()).append(rest);
        replaced = true;
    }
    return result;
}

}  // namespace fmsim::sim::ns2
