#include "sim/adapters/witness.h"

#include <sys/prctl.h>
#include <sys/wait.h>

#include <csignal>

#include "fm/job/socket_pair.h"
#include "sim/adapters/bytes.h"

namespace fmsim::sim::adapters {
namespace {

/// Waking the witness for less would take a core from a rank too often.
constexpr std::size_t batch_bytes = 1 << 16;

[[noreturn]] void refuse() { throw std::runtime_error("main depends on what nodes on several ranks have changed"); }

}  // namespace

Witness::Witness() {
    auto [ours, theirs] = fm::socket_pair();
    child_ = fm::checked(::fork(), "cannot start a process");
    socket_ = std::move(is_this_process() ? theirs : ours);
    if (is_this_process()) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
}

void Witness::tell(const std::vector<std::string>& texts) {
    std::string message;
    for (const std::string& text : texts) put_part(message, text);
    put_part(buffer_, message);
    if (buffer_.size() >= batch_bytes) send();
}

void Witness::send() {
    for (std::string_view rest = buffer_; !rest.empty();) {
        const ssize_t sent = TEMP_FAILURE_RETRY(::send(socket_.get(), rest.data(), rest.size(), MSG_NOSIGNAL));
        if (sent < 0) refuse();
        rest.remove_prefix(sent);
    }
    buffer_.clear();
}

void Witness::await_agreement() {
    send();
    ::shutdown(socket_.get(), SHUT_WR);
    int status = -1;
    TEMP_FAILURE_RETRY(::waitpid(child_, &status, 0));
    if (status != 0) refuse();
}

std::string Witness::receive(std::size_t length) {
    while (buffer_.size() - taken_ < length) {
        buffer_.erase(0, std::exchange(taken_, 0));
        const std::size_t before = buffer_.size();
        buffer_.resize(before + batch_bytes);
        const ssize_t got = TEMP_FAILURE_RETRY(::recv(socket_.get(), &buffer_[before], batch_bytes, 0));
        if (got <= 0) ::_exit(1);
        buffer_.resize(before + got);
    }
    return buffer_.substr(std::exchange(taken_, taken_ + length), length);
}

std::vector<std::string> Witness::hear() {
    const std::string message = receive(Reader(receive(sizeof(std::size_t))).take<std::size_t>());
    std::vector<std::string> texts;
    for (Reader reader(message); !reader.empty();) texts.emplace_back(reader.take_part());
    return texts;
}

}  // namespace fmsim::sim::adapters
