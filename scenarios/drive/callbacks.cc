#include "scenarios/drive/callbacks.h"

#include <fmt/format.h>

namespace fmsim::scenarios {

void Callbacks::expect_timer(std::function<void()> callback) {
    timers_.emplace(timers_set_++, std::move(callback));
    ++awaited_;
}

void Callbacks::on_acknowledged(void*, const Message& message, Host& host) {
    --awaited_;
    tell(run_.on_acknowledged, message, host);
}

void Callbacks::on_gave_up(void*, const Message& message, Host& host) {
    if (!run_.on_gave_up) {
        throw std::runtime_error(fmt::format("{} gave up its transfer to {} after too many timeouts",
                                             node_names_[message.from], node_names_[message.to]));
    }
    tell(run_.on_gave_up, message, host);
}

void Callbacks::on_timer(void*, std::uint64_t tag, Host& host) {
    --awaited_;
    call(host, timers_.extract(tag).mapped());
}

void Callbacks::tell(const Network::Callback& callback, const Message& transfer, const Host& host) {
    if (!callback) return;
    call(host, [&] { callback({transfer.from, transfer.to, transfer.number, transfer.bytes, transfer.tag}); });
}

void Callbacks::call(const Host& host, const std::function<void()>& callback) {
    time_ = host.now();
    earliest_ = std::min(earliest_, host.now());
    callback();
    time_.reset();
}

}  // namespace fmsim::scenarios
