#include "fm/mpi/communicator.h"

#include <fmt/format.h>
#include <unistd.h>

#include "fm/transport.h"

namespace fmsim::fm::mpi {

/// MPI in this process. It cannot start twice, so once fmsim has started it, it stays for later jobs until the exit.
class Communicator::Runtime {
public:
    Runtime() = default;
    Runtime(const Runtime&) = delete;
    ~Runtime() {
        // A child that the program has forked has a copy of this, but is no rank.
        if (starter_ == ::getpid() && !finalised()) mpi.Finalize();
    }

    /// Starts MPI, unless it runs already.
    static std::shared_ptr<Runtime> share(bool may_start) {
        auto runtime = started_.lock();
        if (!runtime) runtime = std::make_shared<Runtime>();
        if (runtime->finalised()) throw std::runtime_error("MPI has been finalised, and cannot start again");
        int running = 0;
        runtime->mpi.Initialized(&running);
        if (running) return runtime;
        if (!may_start) throw std::runtime_error("the lent communicator is not from a running " FMSIM_MPI_LIBRARY);

        int granted = MPI_THREAD_SINGLE;
        if (runtime->mpi.Init_thread(nullptr, nullptr, MPI_THREAD_SERIALIZED, &granted) != MPI_SUCCESS)
            throw std::runtime_error("MPI_Init_thread failed");
        runtime->starter_ = ::getpid();
        // Made after MPI's own exit handlers are registered, and so destroyed before they run.
        static const std::shared_ptr<Runtime> until_exit = runtime;
        started_ = runtime;
        return runtime;
    }

    bool finalised() const {
        int finished = 0;
        mpi.Finalized(&finished);
        return finished;
    }
    bool started_here() const { return starter_ != 0; }

    const Library mpi{};

private:
    static inline std::weak_ptr<Runtime> started_;
    pid_t starter_ = 0;
};

Communicator::Communicator(const MPI_Comm* borrowed) : runtime_(Runtime::share(borrowed == nullptr)) {
    const Library& mpi = library();
    mpi.Query_thread(&thread_level_);
    // A host program's plain MPI_Init also gives MPI_THREAD_SINGLE, but there it says nothing about the library.
    if (thread_level_ == MPI_THREAD_SINGLE && runtime_->started_here())
        throw std::runtime_error("this MPI grants only MPI_THREAD_SINGLE, and each rank has a second thread");
    if (thread_level_ < MPI_THREAD_SERIALIZED) {
        int is_main = 0;
        mpi.Is_thread_main(&is_main);
        if (!is_main) refuse_thread();
        only_thread_ = std::this_thread::get_id();
    }
    check(mpi.Comm_dup(borrowed ? *borrowed : mpi.world, &handle), "MPI_Comm_dup");
    mpi.Comm_set_errhandler(handle, mpi.errors_return);
    mpi.Comm_rank(handle, &rank);
    mpi.Comm_size(handle, &size);
}

Communicator::~Communicator() {
    if (usable()) library().Comm_free(&handle);
}

const Library& Communicator::library() const { return runtime_->mpi; }
bool Communicator::usable() const { return !runtime_->finalised(); }

int Communicator::program() const {
    int* number = nullptr;
    int is_set = 0;
    library().Comm_get_attr(library().world, MPI_APPNUM, &number, &is_set);
    return is_set ? *number : 0;
}

void Communicator::check(int result, const char* call, int peer) const {
    if (result == MPI_SUCCESS) return;
    char reason[MPI_MAX_ERROR_STRING] = "";
    int length = 0;
    library().Error_string(result, reason, &length);
    const std::string message = fmt::format("{} failed: {}", call, reason);
    if (peer != any) throw PeerUnreachable(peer, message);
    throw std::runtime_error(message);
}

void Communicator::refuse_thread() const {
    throw Error(ErrorCode::bad_call,
                fmt::format("MPI runs at {}, so only the thread that started it may use the job; start it with "
                            "MPI_Init_thread and MPI_THREAD_SERIALIZED",
                            thread_level_ == MPI_THREAD_SINGLE ? "MPI_THREAD_SINGLE" : "MPI_THREAD_FUNNELED"));
}

}  // namespace fmsim::fm::mpi
