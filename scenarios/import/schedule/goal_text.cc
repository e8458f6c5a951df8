// GOAL as text: `num_ranks`, then for each rank a block of operations and the dependencies between their labels.
#include <fmt/format.h>

#include <charconv>

#include "scenarios/import/schedule/formats.h"
#include "scenarios/import/schedule/goal.h"
#include "scenarios/text/name_index.h"
#include "scenarios/text/strings.h"

namespace fmsim::scenarios {
namespace {

/// Words, numbers and single other characters, without the comments.
class Tokens {
public:
    explicit Tokens(const ScheduleFile& file) : file_(file.path), rest_(file.bytes) { take(); }

    /// Empty at the end.
    std::string_view next() const { return next_; }
    bool is_next_on_same_line() const { return !next_.empty() && next_line_ == line_; }
    /// That of the token that was taken last.
    std::size_t line() const { return line_; }

    std::string_view take() {
        const std::string_view taken = next_;
        if (!taken.empty()) line_ = next_line_;
        skip_gap();
        const auto is_in_word = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
        std::size_t length = std::min<std::size_t>(rest_.size(), 1);
        if (length > 0 && (is_in_word(rest_[0]) || rest_[0] == '-')) {
            while (length < rest_.size() && (is_in_word(rest_[length]) || rest_[length] == '.')) ++length;
        }
        next_ = rest_.substr(0, length);
        rest_.remove_prefix(length);
        return taken;
    }

    bool take_if(std::string_view word) {
        if (next_ != word) return false;
        take();
        return true;
    }

    [[noreturn]] void refuse(std::string_view cause) const { throw InputError({file_, line_}, cause); }
    /// About a token that has just been taken.
    [[noreturn]] void refuse_token(std::string_view token, std::string_view wanted) const {
        refuse(
            fmt::format("expected {}, but {}", wanted, token.empty() ? "the file ends" : "found " + in_quotes(token)));
    }
    void expect(std::string_view word) {
        if (!take_if(word)) refuse_token(take(), in_quotes(word));
    }

private:
    void skip_gap() {
        while (!rest_.empty()) {
            std::size_t length = 0;
            if (rest_.starts_with("//")) {
                length = std::min(rest_.find_first_of("\r\n"), rest_.size());
            } else if (rest_.starts_with("/*")) {
                const std::size_t end = rest_.find("*/", 2);
                if (end == rest_.npos) throw InputError({file_, next_line_}, "the comment that opens here has no */");
                length = end + 2;
            } else {
                while (length < rest_.size() && is_blank(rest_[length])) ++length;
            }
            if (length == 0) return;
            next_line_ += count_line_ends(rest_.substr(0, length));
            rest_.remove_prefix(length);
        }
    }

    const std::string& file_;
    std::string_view rest_;
    std::string_view next_;
    std::size_t line_ = 1;
    std::size_t next_line_ = 1;
};

class Parser {
public:
    Parser(const ScheduleFile& file, ScheduleBuilder& builder) : file_(file.path), tokens_(file), builder_(builder) {}

    void read() try {
        if (!tokens_.take_if("num_ranks")) {
            tokens_.refuse_token(tokens_.take(),
                                 "GOAL's \"num_ranks\", or an AICB policy such as HYBRID_TRANSFORMER_FWD_IN_BCKWD");
        }
        GoalWriter writer(builder_, number(tokens_.take(), "the number of ranks", UINT64_MAX));
        const std::uint32_t ranks = builder_.schedule.ranks;
        for (std::uint32_t rank = 0; rank < ranks; ++rank) {
            if (tokens_.next().empty())
                tokens_.refuse(fmt::format("the file declares {} but ends after {}", counted(ranks, "rank"), rank));
            tokens_.expect("rank");
            if (const std::uint64_t found = number(tokens_.take(), "a rank", UINT64_MAX); found != rank)
                tokens_.refuse(
                    fmt::format("found rank {} where rank {} is due; each has a block, in order", found, rank));
            read_block(writer);
        }
        if (!tokens_.next().empty())
            tokens_.refuse_token(tokens_.take(), "the end after the " + counted(ranks, "rank") + " of num_ranks");
        writer.finish(file_);
    } catch (const std::invalid_argument& error) {
        tokens_.refuse(error.what());
    }

private:
    std::uint64_t number(std::string_view token, std::string_view subject, std::uint64_t limit) const {
        if (!is_digits(token)) tokens_.refuse_token(token, subject);
        std::uint64_t value = 0;
        if (std::from_chars(token.data(), token.data() + token.size(), value).ec != std::errc() || value > limit)
            tokens_.refuse(fmt::format("{} is {}, which is above the limit of {}", subject, in_quotes(token), limit));
        return value;
    }

    std::uint32_t number_or_wildcard(std::string_view subject) {
        if (tokens_.take_if("-1")) return GoalOperation::wildcard;
        return static_cast<std::uint32_t>(number(tokens_.take(), subject, UINT32_MAX));
    }

    void read_block(GoalWriter& writer) {
        tokens_.expect("{");
        builder_.begin_graph(file_);
        labels_ = {};
        labelled_.clear();
        while (!tokens_.take_if("}")) {
            const std::string_view word = tokens_.take();
            if (word.empty() || !is_letter(word[0])) tokens_.refuse_token(word, "an operation, a dependency or \"}\"");
            if (tokens_.take_if(":")) {
                if (!labels_.add(word).second)
                    tokens_.refuse(fmt::format("the label {} is in this block already", in_quotes(word)));
                labelled_.push_back(read_operation(writer, tokens_.take(), word));
            } else if (tokens_.next() == "requires" || tokens_.next() == "irequires") {
                const bool is_on_start = tokens_.take() == "irequires";
                const std::uint32_t after = operation_called(word);
                builder_.add_dependency({operation_called(tokens_.take()), after, is_on_start});
            } else {
                read_operation(writer, word, {});
            }
            if (tokens_.is_next_on_same_line() && tokens_.next() != "}")
                tokens_.refuse_token(tokens_.take(), "the line's end");
        }
        builder_.end_graph();
    }

    std::uint32_t operation_called(std::string_view label) const {
        if (label.empty()) tokens_.refuse_token(label, "a label");
        const std::optional<std::uint32_t> known = labels_.find(label);
        if (!known) tokens_.refuse(fmt::format("no earlier line of this block has the label {}", in_quotes(label)));
        return labelled_[*known];
    }

    std::uint32_t read_operation(GoalWriter& writer, std::string_view verb, std::string_view label) {
        using Verb = GoalOperation::Verb;
        const std::size_t line = tokens_.line();
        GoalOperation goal;
        if (verb == "calc") {
            goal.verb = Verb::calc;
            goal.size = number(tokens_.take(), "a time in whole nanoseconds", UINT64_MAX);
        } else if (verb == "send" || verb == "recv") {
            goal.verb = verb == "send" ? Verb::send : Verb::recv;
            goal.size = read_size();
            tokens_.expect(goal.verb == Verb::send ? "to" : "from");
            goal.peer = number_or_wildcard("a rank");
            if (has_option("tag")) goal.tag = number_or_wildcard("a tag");
        } else if (verb == "put" || verb == "append" || verb == "tput" || verb == "test") {
            tokens_.refuse(fmt::format("{} is one of LogGOPSim2's verbs; plain GOAL has send, recv and calc", verb));
        } else {
            tokens_.refuse_token(verb, label.empty() ? "an operation, a dependency or \"}\"" : "send, recv or calc");
        }
        if (has_option("cpu")) goal.cpu = static_cast<std::uint8_t>(number(tokens_.take(), "a cpu", UINT8_MAX));
        if (has_option("nic")) goal.nic = static_cast<std::uint8_t>(number(tokens_.take(), "a nic", UINT8_MAX));
        return writer.add(goal, label, line);
    }

    std::uint64_t read_size() {
        constexpr std::string_view subject = "a size such as 1024b";
        const std::string_view token = tokens_.take();
        const std::string_view digits = token.substr(0, token.size() - token.ends_with('b'));
        if (!is_digits(digits) || (digits == token && !tokens_.take_if("b"))) tokens_.refuse_token(token, subject);
        return number(digits, "a size", UINT64_MAX);
    }

    /// On the next line, the word would be a label.
    bool has_option(std::string_view word) { return tokens_.is_next_on_same_line() && tokens_.take_if(word); }

    const std::string& file_;
    Tokens tokens_;
    ScheduleBuilder& builder_;
    NameIndex labels_;
    std::vector<std::uint32_t> labelled_;  ///< By the label's number.
};

}  // namespace

void read_goal_text(const ScheduleFile& file, ScheduleBuilder& builder) { Parser(file, builder).read(); }

}  // namespace fmsim::scenarios
