// mpi_threads LEVEL JOINER USER: an MPI program at a thread level, which joins a job on one thread and uses it on
// another. LEVEL is single, funneled or serialized, and the threads are main or other.
#include <fmsim/fm/mpi.h>

#include <cstdio>
#include <future>
#include <map>
#include <string>

namespace {

void run_on(const std::string& thread, const std::function<void()>& work) {
    std::async(thread == "main" ? std::launch::deferred : std::launch::async, work).get();
}

}  // namespace

int main(int, char** argv) {
    const std::map<std::string, int> levels{
        {"single", MPI_THREAD_SINGLE}, {"funneled", MPI_THREAD_FUNNELED}, {"serialized", MPI_THREAD_SERIALIZED}};
    int granted = 0;
    MPI_Init_thread(nullptr, nullptr, levels.at(argv[1]), &granted);
    std::optional<fmsim::fm::Job> job;
    try {
        run_on(argv[2], [&] { job = fmsim::fm::join_communicator(MPI_COMM_WORLD); });
        run_on(argv[3], [&] { job->endpoint().barrier(); });
        job->close();
        std::puts("worked");
    } catch (const fmsim::fm::Error& error) {
        std::puts(error.what());
    }
    job.reset();
    MPI_Finalize();
}
