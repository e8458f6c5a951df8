// Schedules as text that a test can compare, and files that it can write.
#pragma once

#include <zlib.h>

#include <string>

#include "scenarios/import/schedule/schedule.h"
#include "scenarios/text/input_error.h"
#include "tests/support/catch.h"

namespace fmsim::test {

inline std::string gzipped(std::string bytes) {
    z_stream stream{};
    REQUIRE(deflateInit2(&stream, 1, Z_DEFLATED, 16 + MAX_WBITS, 8, Z_DEFAULT_STRATEGY) == Z_OK);
    std::string packed(deflateBound(&stream, bytes.size()), '\0');
    stream.next_in = reinterpret_cast<Bytef*>(bytes.data());
    stream.avail_in = static_cast<uInt>(bytes.size());
    stream.next_out = reinterpret_cast<Bytef*>(packed.data());
    stream.avail_out = static_cast<uInt>(packed.size());
    REQUIRE(deflate(&stream, Z_FINISH) == Z_STREAM_END);
    packed.resize(stream.total_out);
    deflateEnd(&stream);
    return packed;
}

/// "0>1 0~2": operation 1 waits for the end of 0, and 2 for its start.
inline std::string dependencies_in(const models::OperationGraph& graph) {
    std::string text;
    for (const auto& [before, after, is_on_start] : graph.dependencies)
        text += (text.empty() ? "" : " ") + std::to_string(before) + (is_on_start ? '~' : '>') + std::to_string(after);
    return text;
}

template <class Import>
std::string refusal_of(Import import) {
    try {
        import();
    } catch (const scenarios::InputError& error) {
        return error.what();
    } catch (const models::KeyError& error) {
        return error.key + ' ' + error.what();
    }
    return "not refused";
}

}  // namespace fmsim::test
