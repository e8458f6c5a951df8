#include "sim/adapters/ns2/output.h"

#include <ext/stdio_sync_filebuf.h>

#include <iostream>
#include <utility>

#include "sim/adapters/ns2/wire.h"

namespace fmsim::sim::ns2 {
namespace {

struct Piece {
    std::uint32_t stream;
    bool has_text;
};

std::uint32_t stream_of(Tcl_Channel token) {
    return static_cast<std::uint32_t>(reinterpret_cast<std::uintptr_t>(token) / 2);
}

}  // namespace

Output::Output(Peers& peers, PacketUids& uids, Tcl_Interp* tcl)
    : peers_(peers),
      uids_(uids),
      tcl_(tcl),
      standard_{{{this, 0, &stdout, &std::cout}, {this, 1, &stderr, &std::cerr}}},
      channels_(standard_.size()) {
    const auto take = [](void* cookie, const char* bytes, std::size_t length) {
        const auto& stream = *static_cast<StandardStream*>(cookie);
        stream.output->print(stream.number, std::string_view(bytes, length));
        return static_cast<ssize_t>(length);
    };
    for (StandardStream& stream : standard_) {
        stream.stand_in = fopencookie(&stream, "w", {.write = take});
        std::setvbuf(stream.stand_in, nullptr, _IONBF, 0);
        stream.stand_in_buffer = std::make_unique<__gnu_cxx::stdio_sync_filebuf<char>>(stream.stand_in);
    }
    for (const char* name : {"stdin", "stdout", "stderr"}) opened(name);
}

void Output::opened(const std::string& name) {
    open_[name] = static_cast<Stream>(channels_.size());
    channels_.push_back(peers_.rank() == 0 ? Tcl_GetChannel(tcl_, name.c_str(), nullptr) : nullptr);
}

void Output::closed(const std::string& name) {
    if (const auto entry = open_.extract(name)) channels_[entry.mapped()] = nullptr;
}

Tcl_Channel Output::token(const char* name) const {
    const auto found = open_.find(name);
    // No pointer to a real channel is odd.
    return found == open_.end() ? nullptr : reinterpret_cast<Tcl_Channel>(std::uintptr_t{found->second} * 2 + 1);
}

void Output::write(Tcl_Channel token, std::string_view text) { print(stream_of(token), text); }
void Output::flush(Tcl_Channel token) { print(stream_of(token), {}); }

bool Output::flush(FILE* stream) {
    for (const StandardStream& standard : standard_) {
        if (stream != standard.stand_in) continue;
        print(standard.number, {});
        return true;
    }
    return false;
}

void Output::set_collecting(bool collecting) {
    // A rank that is alone prints everything in its turn.
    if (peers_.size() == 1 || std::exchange(collecting_, collecting) == collecting) return;
    for (StandardStream& stream : standard_) {
        if (collecting) {
            stream.real_file = std::exchange(*stream.variable, stream.stand_in);
            stream.real_buffer = stream.cpp_stream->rdbuf(stream.stand_in_buffer.get());
        } else {
            *stream.variable = stream.real_file;
            stream.cpp_stream->rdbuf(stream.real_buffer);
        }
    }
}

void Output::print(Stream stream, std::optional<std::string_view> text) {
    if (collecting_) {
        pack(collected_, Piece{stream, text.has_value()});
        if (text) pack_text(collected_, *text);
    } else if (peers_.rank() == 0) {
        write_out(stream, text);
    }
}

void Output::deliver(std::string_view collected) {
    for (Unpacker pieces(collected); !pieces.empty();) {
        const auto piece = pieces.take<Piece>();
        write_out(piece.stream, piece.has_text ? std::optional(pieces.take_text()) : std::nullopt);
    }
}

void Output::write_out(Stream stream, std::optional<std::string_view> text) {
    if (text) text = corrected(*text);
    if (stream < standard_.size()) {
        FILE* const file = collecting_ ? standard_[stream].real_file : *standard_[stream].variable;
        if (text)
            std::fwrite(text->data(), 1, text->size(), file);
        else
            std::fflush(file);
    } else if (!channels_[stream]) {
        // Plain ns would use freed memory. To flush a closed channel has no effect there, and many scripts do it.
        if (text) peers_.refuse("ns-2 writes to a channel that the script has closed");
    } else if (text) {
        Tcl_Write(channels_[stream], text->data(), static_cast<int>(text->size()));
    } else {
        Tcl_Flush(channels_[stream]);
    }
}

std::string_view Output::corrected(std::string_view text) {
    const auto result = uids_.corrected(text);
    if (!result) peers_.refuse("ns-2 prints a packet's uid, and no packet was traced when the run began");
    return result.value_or(text);
}

}  // namespace fmsim::sim::ns2
