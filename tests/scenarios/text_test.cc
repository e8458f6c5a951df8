#include <fmt/format.h>

#include <random>

#include "scenarios/text/csv.h"
#include "scenarios/text/files.h"
#include "scenarios/text/units.h"
#include "tests/support/catch.h"

using namespace fmsim::scenarios;
using namespace std::chrono_literals;

namespace {

/// The columns a and b of every row, joined by `/`, with a newline after each row.
std::string rows_of(std::string_view text) {
    CsvReader rows("t.csv", text, {{"a"}, {"b"}});
    std::string out;
    while (rows.next_row())
        out += fmt::format("{}/{}\n", rows.cell(*rows.find_column({"a"})), rows.cell(*rows.find_column({"b"})));
    return out;
}

double number_in(char separator, std::string_view cell) {
    const std::string text = fmt::format("a{0}b\nx{0}\"{1}\"\n", separator, cell);
    CsvReader rows("t.csv", text, {{"a"}, {"b"}});
    rows.next_row();
    return rows.parse(1, parse_number);
}

}  // namespace

TEST_CASE("times are exact") {
    CHECK(parse_time("0.1s") == 100ms);
    CHECK(parse_time("0.000025ms") == 25ns);
    CHECK(parse_time(" 1.5 µs ") == 1500ns);
    CHECK(parse_time("1.5μs") == 1500ns);
    CHECK(parse_time("2e-3S") == 2ms);
    CHECK(parse_time(".5min") == 30s);
    CHECK(parse_time("0") == 0s);
    CHECK(parse_time("2.001", 1s) == 2001ms);
    CHECK(parse_time("4000000.000000000001s") == 4'000'000s + Time(1));
    CHECK(parse_time("2.5564723073507185ms") == Time(2'556'472'307));
    CHECK(parse_time("0.33333333333333333333333333333333333333333333min") == 20s);
    CHECK_THROWS_WITH(parse_time("5"), "has no unit; write 5us or 5ms");
    CHECK_THROWS_WITH(parse_time("5m"), ContainsSubstring("milliseconds or minutes"));
    CHECK_THROWS_WITH(parse_time("-1s"), "is negative");
    CHECK_THROWS_WITH(parse_time("1,5ms"), ContainsSubstring("comma"));
    for (const char* text : {"1e7s", "1e400s", "1e99999999999999999999s", "0.1ps", "1e-400s"}) {
        CHECK_THROWS_WITH(parse_time(text), ContainsSubstring("limit"));
    }
    for (const char* text : {"", ".", "s", "nan", "1.2.3s", "1e", "1Gbps"})
        CHECK_THROWS_AS(parse_time(text), ValueError);
}

TEST_CASE("rates take ns-3's and Shadow's spellings, and doubt is explained") {
    for (const char* text : {"10Gbps", "10gbps", "10 Gb/s", "1e4Mbps", "10 Gbit", "10Gbit/s", "1.25GB/s", "0.01Tbps"}) {
        CHECK(parse_rate(text).bits_per_second == 10'000'000'000);
    }
    CHECK(parse_rate("76200 Kibit").bits_per_second == 76'200 * 1024);
    CHECK(parse_rate("7.2E-5", {1'000'000}).bits_per_second == 72);
    for (const char* text : {"10GBps", "10GBPS", "10G", "10Gb"}) {
        CHECK_THROWS_WITH(parse_rate(text), ContainsSubstring("write 10Gbps for bits or 10GB/s for bytes"));
    }
    CHECK_THROWS_WITH(parse_rate("100"), ContainsSubstring("no unit"));
    CHECK_THROWS_WITH(parse_rate("1e30bps"), ContainsSubstring("limit"));
}

TEST_CASE("sizes, counts and shares") {
    CHECK(parse_size("1460") == 1460);
    CHECK(parse_size("1.1kB") == 1100);
    CHECK(parse_size("1.1KiB") == 1126);
    CHECK(parse_size("5 GiB") == 5ULL << 30);
    CHECK(parse_size("1_000_000") == 1'000'000);
    CHECK(parse_queue_size("100p") == QueueSize{100, true});
    CHECK(parse_queue_size("1MB") == QueueSize{1'000'000, false});
    CHECK(parse_count("18446744073709551615") == UINT64_MAX);
    CHECK(parse_share("0.7%") == 0.007);
    CHECK_THROWS_WITH(parse_size("1Mb"), ContainsSubstring("bits (b) or bytes (B)"));
    CHECK_THROWS_WITH(parse_size("1M"), ContainsSubstring("1MB or 1MiB"));
    CHECK_THROWS_WITH(parse_size("1 500"), "has a space among its digits");
    CHECK_THROWS_WITH(parse_size("1.5"), ContainsSubstring("whole"));
    CHECK_THROWS_WITH(parse_size("1e19"), ContainsSubstring("limit"));
    CHECK_THROWS_WITH(parse_count("18446744073709551616"), ContainsSubstring("limit"));
    CHECK_THROWS_AS(parse_number("inf"), ValueError);
    CHECK_THROWS_AS(parse_probability("1.01"), ValueError);
}

TEST_CASE("what is formatted reads back exactly") {
    CHECK(format_time(1500ns) == "1.5us");
    CHECK(format_rate({10'000'000'000}) == "10Gbps");
    CHECK(format_size(1460) == "1460B");
    CHECK(format_size(1'600'000) == "1.6MB");
    CHECK(format_size(65536) == "64KiB");
    std::mt19937_64 random(1);
    for (int i = 0; i < 2000; ++i) {
        std::uint64_t value = random() >> (5 + random() % 59);
        if (i % 2) value -= value % (i % 4 == 1 ? 100'000 : 1024);
        REQUIRE(parse_time(format_time(Time(value))) == Time(value));
        REQUIRE(parse_rate(format_rate({value})) == BitRate{value});
        REQUIRE(parse_size(format_size(value)) == value);
        const double number = 1 / (static_cast<double>(value) + 1);
        REQUIRE(parse_number(format_number(number)) == number);
    }
}

TEST_CASE("messages give the place, the value and the nearest word") {
    CHECK(std::string(InputError({"a.yaml", 3, 7}, "why").what()) == "a.yaml:3:7: why");
    CHECK(std::string(InputError({"a.yaml"}, "why").what()) == "a.yaml: why");
    CHECK(in_quotes("a\x1b[2J") == "\"a\\x1b[2J\"");
    CHECK(in_quotes(std::string(1000, 'x')).size() < 70);
    CHECK(did_you_mean("dealy", {"rate", "delay"}) == "; did you mean \"delay\"?");
    CHECK(did_you_mean("threshold", {"limit", "ecn_threshold"}) == "; did you mean \"ecn_threshold\"?");
    CHECK_THAT(did_you_mean("Zu\u0308richsee", {"Zürichsee"}), ContainsSubstring("encoded differently"));
    CHECK(did_you_mean("zzz", {"rate", "delay"}).empty());
}

TEST_CASE("a file that cannot be read is refused with the reason") {
    CHECK_THROWS_WITH(read_file(FMSIM_SOURCE_DIR "/absent", {"s.yaml", 4}), ContainsSubstring("s.yaml:4: cannot read"));
    CHECK_THROWS_WITH(read_file(FMSIM_SOURCE_DIR), ContainsSubstring("directory"));
    CHECK_THROWS_WITH(read_file(FMSIM_SOURCE_DIR "/CMakeLists.txt", {}, 10), ContainsSubstring("limit"));
    CHECK_THROWS_WITH(plain_text("t.gz", "\x1f\x8b\x08"), ContainsSubstring("compressed"));
}

TEST_CASE("CSV as people save it reads like a clean file") {
    const char* text =
        GENERATE("a,b\n1,x y\n2,é\n",
                 "\xef\xbb\xbf"
                 "a,b\r\n1,x y\r\n2,é",
                 "a,b\r1,x y\r2,é\r", "\"My\" flows, v2\n\n A ; B ;\n;;\n1 ; x y;\n\n2;\"é\";\n",
                 "# a b\n1 \"x y\"\n2 é\n", "b,b\na,b\n1,x y\n2,é\n", "sep=;\nb;a\nx y;1\né;2\n",
                 "# made by hand\na\tb\n1\tx y\n# more\na\tb\n2\té\n", "\"a\", \"b\"\n\"1\", \"x y\"\n2,é,,\n");
    CHECK(rows_of(text) == "1/x y\n2/é\n");
}

TEST_CASE("malformed CSV is refused with its line") {
    CHECK_THROWS_WITH(rows_of("a,b\n\"1\n1\",2\n3\n"), ContainsSubstring("t.csv:4: the row has 1 cell"));
    CHECK_THROWS_WITH(rows_of("a,b\n1,2,3\n"), ContainsSubstring("t.csv:2: the row has 3 cells"));
    CHECK_THROWS_WITH(rows_of("a,b\n1,\"2\n"), ContainsSubstring("t.csv:2: a quote"));
    CHECK_THROWS_WITH(rows_of("1,2\n"), ContainsSubstring("no header row with the columns a,b"));
    CHECK_THROWS_WITH(rows_of("Title\nb;c\n"), "t.csv:2: found no header row with the columns a,b; this row lacks a");
    CHECK_THROWS_WITH(rows_of("a,b,A\n"), ContainsSubstring("twice"));
}

TEST_CASE("a spreadsheet's numbers are read, unless they are in doubt") {
    CHECK(number_in(';', "1,5") == 1.5);
    CHECK(number_in(';', "0,125") == 0.125);
    CHECK(number_in(';', "1.234.567,5") == 1234567.5);
    CHECK(number_in(',', "1,500") == 1500);
    CHECK(number_in(',', "1,234,567.5") == 1234567.5);
    CHECK_THROWS_AS(number_in(';', "1,500"), InputError);
    CHECK_THROWS_WITH(number_in(';', "1.500"), ContainsSubstring("decimals or thousands"));
    CHECK_THROWS_AS(number_in(',', "1,50,0"), InputError);
}

TEST_CASE("a name cannot become a formula, and reads back") {
    const std::string name =
        GENERATE("=1+1", "+x", "-x", "@x", " =x", "\t=x", "'=x", "'s-Gravenhage", "a;=b", "q\"q", "l\nl", "#1");
    std::string cell;
    append_csv_text(cell, name);
    CHECK(std::string_view("=+-@\t").find(cell[cell.find_first_not_of("\" ")]) == std::string_view::npos);
    CHECK(rows_of("a,b\n" + cell + ",1\n") == name + "/1\n");
}
