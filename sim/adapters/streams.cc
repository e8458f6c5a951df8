// The streams of C and C++. A held one has no buffer, so each write is seen during the event that makes it.
#include <fcntl.h>

#include <fstream>
#include <iostream>

#include "sim/adapters/held_files.h"
#include "sim/adapters/rank.h"
#include "sim/adapters/replace.h"

namespace fmsim::sim::adapters {
namespace {

HeldFiles::Opened* held(int descriptor) { return calls_are_held ? HeldFiles::get()->find(descriptor) : nullptr; }

int descriptor_in(void* cookie) { return static_cast<int>(reinterpret_cast<std::intptr_t>(cookie)); }

ssize_t write_all(int descriptor, const char* bytes, size_t length) {
    size_t done = 0;
    while (done < length) {
        const ssize_t written = ::write(descriptor, bytes + done, length - done);
        if (written < 0 && errno != EINTR) break;
        done += std::max<ssize_t>(written, 0);
    }
    return static_cast<ssize_t>(done);
}

class StandardBuffer final : public std::streambuf {
public:
    StandardBuffer(int descriptor, const std::ios& stream) : descriptor_(descriptor), stream_(stream) {}

private:
    std::streamsize xsputn(const char* bytes, std::streamsize length) override {
        HeldFiles::Opened* file = held(descriptor_);
        // The host may log the calls that the adapter makes to it, which the plain program does not.
        if (!file && is_holding() && !calls_are_held) return length;
        if (!file) return write_all(descriptor_, bytes, length);
        HeldFiles::get()->write(*file, {bytes, static_cast<std::size_t>(length)}, &stream_);
        return length;
    }
    int_type overflow(int_type letter) override {
        const char byte = traits_type::to_char_type(letter);
        if (letter == traits_type::eof()) return traits_type::not_eof(letter);
        return xsputn(&byte, 1) == 1 ? letter : traits_type::eof();
    }
    int_type underflow() override {
        if (::read(descriptor_, &last_read_, 1) != 1) return traits_type::eof();
        setg(&last_read_, &last_read_, &last_read_ + 1);
        return traits_type::to_int_type(last_read_);
    }

    int descriptor_;
    const std::ios& stream_;
    char last_read_ = 0;
};

struct FileBuffer : std::filebuf {
    static bool has_usual_size(std::filebuf& buffer) {
        return buffer.*&FileBuffer::_M_buf_size == FileBuffer()._M_buf_size;
    }
    static int descriptor_of(std::filebuf& buffer) {
        return buffer.is_open() ? (buffer.*&FileBuffer::_M_file).fd() : -1;
    }
};

/// Null unless the buffer is that of a plain std::ofstream.
const std::ios* stream_around(const std::filebuf& buffer) {
    static const auto* const sample = new std::ofstream;
    const auto offset = reinterpret_cast<const char*>(sample->rdbuf()) - reinterpret_cast<const char*>(sample);
    const char* start = reinterpret_cast<const char*>(&buffer) - offset;
    if (std::memcmp(start, static_cast<const void*>(sample), sizeof(void*)) != 0) return nullptr;
    return reinterpret_cast<const std::ofstream*>(start);
}

constinit bool opening_file_buffer = false;

int flags_of(std::string_view mode) {
    mode = mode.substr(0, mode.find(','));
    const auto has = [&](char letter) { return mode.find(letter) != std::string_view::npos; };
    const int access = has('+') ? O_RDWR : has('r') ? O_RDONLY : O_WRONLY;
    return access | (has('w') ? O_CREAT | O_TRUNC : 0) | (has('a') ? O_CREAT | O_APPEND : 0) | (has('x') ? O_EXCL : 0) |
           (has('e') ? O_CLOEXEC : 0);
}

/// Nothing where the real call is harmless.
std::optional<std::FILE*> open_stream(const char* name, const char* mode, const void* caller) {
    if (!calls_are_held) return std::nullopt;
    const auto descriptor = HeldFiles::get()->open(name, {flags_of(mode), 0666, opening_file_buffer});
    if (!descriptor) return std::nullopt;
    if (*descriptor < 0) return nullptr;
    // As for a wide stream, or where the C++ library calls its own functions directly.
    Dl_info library{};
    if (!opening_file_buffer && ::dladdr(caller, &library) != 0 && std::strstr(library.dli_fname, "c++.so"))
        fall_back(std::string("the stream that writes ") + name + " has a buffer that cannot be turned off");
    return stream_for(*descriptor, mode);
}

}  // namespace

void refuse_standard_input() { fall_back("the program reads standard input"); }

std::FILE* stream_for(int descriptor, const char* mode) {
    const cookie_io_functions_t functions{
        [](void* cookie, char* bytes, size_t length) { return ::read(descriptor_in(cookie), bytes, length); },
        [](void* cookie, const char* bytes, size_t length) { return write_all(descriptor_in(cookie), bytes, length); },
        [](void* cookie, off64_t* offset, int whence) {
            return (*offset = ::lseek64(descriptor_in(cookie), *offset, whence)) < 0 ? -1 : 0;
        },
        [](void* cookie) { return ::close(descriptor_in(cookie)); }};
    std::FILE* stream = ::fopencookie(reinterpret_cast<void*>(std::intptr_t{descriptor}), mode, functions);
    std::setvbuf(stream, nullptr, _IONBF, 0);
    // For fileno, which is how a std::filebuf writes.
    stream->_fileno = descriptor;
    if (HeldFiles::Opened* file = HeldFiles::get()->find(descriptor)) file->is_buffered = true;
    return stream;
}

void replace_standard_streams() {
    static const std::ios::Init constructs_the_streams;
    stdin = stream_for(STDIN_FILENO, "r");
    stdout = stream_for(STDOUT_FILENO, "w");
    stderr = stream_for(STDERR_FILENO, "w");
    std::cin.rdbuf(new StandardBuffer(STDIN_FILENO, std::cin));
    std::cout.rdbuf(new StandardBuffer(STDOUT_FILENO, std::cout));
    std::cerr.rdbuf(new StandardBuffer(STDERR_FILENO, std::cerr));
    std::clog.rdbuf(new StandardBuffer(STDERR_FILENO, std::clog));
}

#define FMSIM_OPEN_STREAM(symbol)                                                                     \
    FMSIM_REPLACE(symbol, std::FILE*, const char* name, const char* mode) {                           \
        if (const auto stream = open_stream(name, mode, __builtin_return_address(0))) return *stream; \
        return FMSIM_ORIGINAL(symbol)(name, mode);                                                    \
    }
FMSIM_OPEN_STREAM(fopen)
FMSIM_OPEN_STREAM(fopen64)

FMSIM_REPLACE(fdopen, std::FILE*, int descriptor, const char* mode) {
    if (descriptor == STDIN_FILENO && calls_are_held) refuse_standard_input();
    return held(descriptor) ? stream_for(descriptor, mode) : FMSIM_ORIGINAL(fdopen)(descriptor, mode);
}

FMSIM_REPLACE(freopen64, std::FILE*, const char* name, const char* mode, std::FILE* stream) {
    if (!calls_are_held) return FMSIM_ORIGINAL(freopen64)(name, mode, stream);
    const int target = ::fileno(stream);
    const int descriptor =
        name && held(target) && writer().voice == Voice::alike ? ::open(name, flags_of(mode), 0666) : -1;
    if (!held(descriptor)) fall_back("the program reopens a stream in a way that cannot be held back");
    held(descriptor)->is_buffered = true;
    ::dup2(descriptor, target);
    ::close(descriptor);
    return stream;
}
FMSIM_REPLACE(freopen, std::FILE*, const char* name, const char* mode, std::FILE* stream) {
    return replaced_freopen64(name, mode, stream);
}

// An adapter may have a definition of its own.
extern "C" [[gnu::weak]] int replaced_fflush(std::FILE* stream) __asm__("fflush");
FMSIM_REPLACE(fflush, int, std::FILE* stream) {
    if (stream && calls_are_held)
        if (const HeldFiles::Opened* file = held(stream->_fileno)) HeldFiles::get()->flush(*file);
    return FMSIM_ORIGINAL(fflush)(stream);
}

FMSIM_REPLACE(setvbuf, int, std::FILE* stream, char* buffer, int mode, size_t size) {
    return mode != _IONBF && held(stream->_fileno) ? 0 : FMSIM_ORIGINAL(setvbuf)(stream, buffer, mode, size);
}
FMSIM_REPLACE(setbuffer, void, std::FILE* stream, char* buffer, size_t size) {
    replaced_setvbuf(stream, buffer, buffer ? _IOFBF : _IONBF, size);
}
FMSIM_REPLACE(setbuf, void, std::FILE* stream, char* buffer) { replaced_setbuffer(stream, buffer, BUFSIZ); }
FMSIM_REPLACE(setlinebuf, void, std::FILE* stream) { replaced_setvbuf(stream, nullptr, _IOLBF, 0); }

// std::ios_base::sync_with_stdio, which would give std::cout a buffer.
FMSIM_REPLACE(_ZNSt8ios_base15sync_with_stdioEb, bool, bool synchronised) {
    return is_holding() || FMSIM_ORIGINAL(_ZNSt8ios_base15sync_with_stdioEb)(synchronised);
}

// std::filebuf::open
FMSIM_REPLACE(_ZNSt13basic_filebufIcSt11char_traitsIcEE4openEPKcSt13_Ios_Openmode, std::filebuf*, std::filebuf* buffer,
              const char* name, std::ios::openmode mode) {
    const auto open = FMSIM_ORIGINAL(_ZNSt13basic_filebufIcSt11char_traitsIcEE4openEPKcSt13_Ios_Openmode);
    if (!calls_are_held || !(mode & (std::ios::out | std::ios::app))) return open(buffer, name, mode);
    const bool is_binary = (mode & std::ios::binary) && FileBuffer::has_usual_size(*buffer);
    buffer->pubsetbuf(nullptr, 0);
    opening_file_buffer = true;
    std::filebuf* result = open(buffer, name, mode);
    opening_file_buffer = false;
    if (HeldFiles::Opened* file = held(FileBuffer::descriptor_of(*buffer))) {
        file->stream = stream_around(*buffer);
        file->is_binary = is_binary;
    }
    return result;
}

// std::filebuf::sync
FMSIM_REPLACE(_ZNSt13basic_filebufIcSt11char_traitsIcEE4syncEv, int, std::filebuf* buffer) {
    if (const HeldFiles::Opened* file = held(FileBuffer::descriptor_of(*buffer))) HeldFiles::get()->flush(*file);
    return FMSIM_ORIGINAL(_ZNSt13basic_filebufIcSt11char_traitsIcEE4syncEv)(buffer);
}

// std::ofstream's destructor, as `delete` calls it.
FMSIM_REPLACE(_ZNSt14basic_ofstreamIcSt11char_traitsIcEED0Ev, void, std::ofstream* stream) {
    if (HeldFiles::Opened* file = held(FileBuffer::descriptor_of(*stream->rdbuf()))) file->is_being_destroyed = true;
    FMSIM_ORIGINAL(_ZNSt14basic_ofstreamIcSt11char_traitsIcEED0Ev)(stream);
}

// std::filebuf's move constructor, move assignment and swap. The stream that opened a file may not outlast it.
#define FMSIM_MOVE_BUFFER(symbol)                                                                           \
    FMSIM_REPLACE(symbol, void*, std::filebuf* to, std::filebuf* from) {                                    \
        if (calls_are_held) HeldFiles::get()->journal().note_formats();                                     \
        void* result = FMSIM_ORIGINAL(symbol)(to, from);                                                    \
        for (std::filebuf * buffer : {to, from})                                                            \
            if (HeldFiles::Opened* file = held(FileBuffer::descriptor_of(*buffer))) file->stream = nullptr; \
        return result;                                                                                      \
    }
FMSIM_MOVE_BUFFER(_ZNSt13basic_filebufIcSt11char_traitsIcEEC1EOS2_)
FMSIM_MOVE_BUFFER(_ZNSt13basic_filebufIcSt11char_traitsIcEEaSEOS2_)
FMSIM_MOVE_BUFFER(_ZNSt13basic_filebufIcSt11char_traitsIcEE4swapERS2_)

// What __gnu_cxx::stdio_filebuf opens a descriptor with.
FMSIM_REPLACE(_ZNSt12__basic_fileIcE8sys_openEiSt13_Ios_Openmode, void*, void* file, int descriptor,
              std::ios::openmode mode) {
    if (held(descriptor)) fall_back("the program writes through a buffer that cannot be turned off");
    return FMSIM_ORIGINAL(_ZNSt12__basic_fileIcE8sys_openEiSt13_Ios_Openmode)(file, descriptor, mode);
}

}  // namespace fmsim::sim::adapters
