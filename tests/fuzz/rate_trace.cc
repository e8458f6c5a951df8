// Mahimahi traces and tables of rates. What is accepted must be a function whose inverse agrees with it.
#include "scenarios/import/rate_trace.h"

#include "scenarios/text/input_error.h"
#include "tests/fuzz/require.h"

using namespace fmsim;
using namespace std::chrono_literals;

namespace {

void check(const models::RateTrace& trace, sim::Time from) {
    test::require(trace.mean_rate().bits_per_second > 0);
    test::require(trace.mean_rate().bits_per_second <= trace.peak_rate().bits_per_second);
    test::require(trace.outage_until(from) <= from);
    const sim::Uint128 wanted = trace.picobits_until(from) + sim::Uint128{1500} * models::picobits_per_byte;
    const sim::Time end = trace.time_of(wanted, from);
    test::require(end > from && (end != sim::never || trace.ends_in_outage()));
    if (end <= sim::max_time)
        test::require(trace.picobits_until(end) >= wanted && trace.picobits_until(end - sim::Time{1}) < wanted);
}

}  // namespace

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
    const std::string text(data, data + size);
    for (const std::string& bytes : {text, "time_ms,rate_mbps\n0," + text}) {
        try {
            const models::RateTrace trace =
                scenarios::is_mahimahi_trace("fuzz", bytes)
                    ? scenarios::import_mahimahi_trace("fuzz", bytes)
                    : scenarios::import_rate_table("fuzz", bytes, size % 2 ? sim::never : 1s);
            for (const sim::Time from : std::initializer_list<sim::Time>{0s, 999'999ns, 7ms, 1h}) check(trace, from);
        } catch (const scenarios::InputError&) {
            continue;
        }
    }
    return 0;
}
