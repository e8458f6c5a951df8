// SNDlib's networks, native or as XML. They are design problems: only a capacity that is installed is a rate.
#include <fmt/format.h>

#include <algorithm>

#include "scenarios/import/graph_builder.h"
#include "scenarios/import/line_reader.h"
#include "scenarios/import/xml_file.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// What the two forms share.
class Network {
public:
    explicit Network(const GraphFile& file) : builder_(file) {}

    /// Such as MBITPERSEC. Any other leaves capacities as bare numbers.
    void set_unit(std::string_view name) {
        for (const std::string_view unit : {"bit", "kbit", "mbit", "gbit", "tbit"}) {
            const std::string word = lower_case(trimmed(name));
            if (word == fmt::format("{}persec", unit) || word == fmt::format("{}spersec", unit)) unit_ = unit;
        }
    }

    void add_node(std::string_view id, std::optional<double> x, std::optional<double> y, std::size_t line) {
        ImportedNode& node = builder_.node(builder_.declare_node(id, line));
        ++nodes_;
        if (!x || !y) return;
        node.place = place_at(*y, *x);
        in_pixels |= !node.place;
    }

    void add_link(std::string_view source, std::string_view target, std::string_view capacity, std::size_t line) {
        ImportedLink link{builder_.declared_node(source, line), builder_.declared_node(target, line)};
        if (const std::optional<double> amount = to_number(capacity); !capacity.empty() && amount != 0.0) {
            link.rate =
                builder_.read_rate(fmt::format("{}{}", capacity, amount ? unit_ : ""), {}, "the capacity", line);
        }
        builder_.add_direction(std::move(link), line);
    }

    ImportedGraph finish() {
        for (std::uint32_t node = 0; in_pixels && node < nodes_; ++node) builder_.node(node).place.reset();
        return builder_.finish();
    }

    bool in_pixels = false;

private:
    GraphBuilder builder_;
    std::string_view unit_;
    std::uint32_t nodes_ = 0;
};

/// The native form as words and parentheses, in which line ends mean nothing.
class NativeReader {
public:
    explicit NativeReader(const GraphFile& file) : lines_(file.path, file.text), network_(file) { advance(); }

    ImportedGraph read() {
        if (token_.starts_with('?')) {
            if (contains(lines_.text(), "type:") && !contains(lines_.text(), "network"))
                lines_.refuse("this file of SNDlib's is not of the type network");
            skip_line();
        }
        bool has_links = false;
        while (!token_.empty()) {
            const std::string section = lower_case(take_word("a section's name"));
            expect("(");
            if (section == "meta") read_meta();
            while (section == "nodes" && token_ != ")") read_node();
            while (section == "links" && token_ != ")") read_link();
            has_links |= section == "links";
            skip_to_close();
        }
        if (!has_links) lines_.refuse("the file has no section LINKS");
        return network_.finish();
    }

private:
    /// The token is empty at the file's end.
    void advance() {
        if (rest_.empty()) {
            if (++word_ >= lines_.size()) {
                lines_.next();
                word_ = 0;
            }
            rest_ = lines_[word_];
        }
        token_ = rest_.substr(0, std::max<std::size_t>(rest_.find_first_of("()"), 1));
        rest_.remove_prefix(token_.size());
    }

    void skip_line() {
        rest_ = {};
        word_ = lines_.size();
        advance();
    }

    [[noreturn]] void refuse(std::string_view wanted) const {
        lines_.refuse(fmt::format("expected {}, but {}", wanted,
                                  token_.empty() ? "the file ends" : "found " + in_quotes(token_)));
    }

    void expect(std::string_view mark) {
        if (token_ != mark) refuse(in_quotes(mark));
        advance();
    }

    std::string_view take_word(std::string_view wanted) {
        const std::string_view word = token_;
        if (word.empty() || word == "(" || word == ")") refuse(wanted);
        advance();
        return word;
    }

    std::string_view take_number(std::string_view wanted) {
        if (!to_number(token_)) refuse(wanted);
        return take_word(wanted);
    }

    void skip_to_close() {
        for (std::size_t depth = 1; depth > 0; advance()) {
            if (token_.empty()) refuse("\")\"");
            if (token_ == "(") ++depth;
            if (token_ == ")") --depth;
        }
    }

    /// Each line is `key = free text`.
    void read_meta() {
        for (; !token_.empty() && token_ != ")"; skip_line()) {
            const std::string_view line = lines_.text().substr(0, lines_.text().find('#'));
            const std::size_t equals = line.find('=');
            if (equals != line.npos && equal_ignoring_case(trimmed(line.substr(0, equals)), "unit"))
                network_.set_unit(line.substr(equals + 1));
        }
    }

    void read_node() {
        const std::size_t line = lines_.line();
        const std::string_view id = take_word("a node's name");
        std::optional<double> x, y;
        if (token_ == "(") {
            advance();
            x = to_number(take_number("a longitude"));
            y = to_number(take_number("a latitude"));
            expect(")");
        }
        network_.add_node(id, x, y, line);
    }

    void read_link() {
        const std::size_t line = lines_.line();
        take_word("a link's name");
        expect("(");
        const std::string_view source = take_word("a node's name");
        const std::string_view target = take_word("a node's name");
        expect(")");
        network_.add_link(source, target, take_number("the installed capacity"), line);
        for (int cost = 0; cost < 3; ++cost) take_number("a cost");
        expect("(");
        skip_to_close();
    }

    LineReader lines_;
    Network network_;
    std::size_t word_ = 0;
    std::string_view token_;
    std::string_view rest_;  ///< Of the token's word.
};

std::string_view text_in(pugi::xml_node parent, std::string_view child) {
    return trimmed(child_named(parent, child).text().get());
}

ImportedGraph read_xml(const GraphFile& file) {
    XmlFile xml(file.path, file.text, pugi::encoding_auto);
    const pugi::xml_node structure = child_named(xml.root(), "networkStructure");
    if (!structure) xml.refuse(xml.root(), "found no <networkStructure>");
    Network network(file);
    network.set_unit(text_in(child_named(xml.root(), "meta"), "unit"));
    const pugi::xml_node nodes = child_named(structure, "nodes");
    network.in_pixels = std::string_view(nodes.attribute("coordinatesType").value()) == "pixel";
    for (const pugi::xml_node node : nodes) {
        if (local_name(node) != "node") continue;
        const pugi::xml_node place = child_named(node, "coordinates");
        const std::optional<double> x = to_number(text_in(place, "x")), y = to_number(text_in(place, "y"));
        if (place && (!x || !y)) xml.refuse(place, "the coordinates are not two numbers, x and y");
        network.add_node(trimmed(node.attribute("id").value()), x, y, xml.line_of(node));
    }
    for (const pugi::xml_node link : child_named(structure, "links")) {
        if (local_name(link) != "link") continue;
        network.add_link(text_in(link, "source"), text_in(link, "target"),
                         text_in(child_named(link, "preInstalledModule"), "capacity"), xml.line_of(link));
    }
    return network.finish();
}

}  // namespace

ImportedGraph read_sndlib(const GraphFile& file) {
    return trimmed(file.text).starts_with('<') ? read_xml(file) : NativeReader(file).read();
}

}  // namespace fmsim::scenarios
