// The MPI library that fmsim was built for, loaded when first needed: linking it would slow every start, and make it a
// requirement for running at all.
#pragma once

#define OMPI_SKIP_MPICXX 1
#define MPICH_SKIP_MPICXX 1
#include <mpi.h>

#include "fm/shared_library.h"

// MPICH's predefined handles are numbers. Open MPI's are addresses in the library, so they have to be looked up.
#ifdef OMPI_PREDEFINED_GLOBAL
#undef OMPI_PREDEFINED_GLOBAL
#define OMPI_PREDEFINED_GLOBAL(Handle, name) library.global<Handle>(#name)
#endif

namespace fmsim::fm::mpi {

struct Library {
    const SharedLibrary library{FMSIM_MPI_LIBRARY};

    const MPI_Comm world = MPI_COMM_WORLD;
    const MPI_Datatype byte = MPI_BYTE;
    const MPI_Errhandler errors_return = MPI_ERRORS_RETURN;

#define FMSIM_MPI_CALL(name) decltype(MPI_##name)* const name = library.function<decltype(MPI_##name)>("MPI_" #name)
    FMSIM_MPI_CALL(Init_thread);
    FMSIM_MPI_CALL(Initialized);
    FMSIM_MPI_CALL(Query_thread);
    FMSIM_MPI_CALL(Is_thread_main);
    FMSIM_MPI_CALL(Finalize);
    FMSIM_MPI_CALL(Finalized);
    FMSIM_MPI_CALL(Error_string);
    FMSIM_MPI_CALL(Comm_dup);
    FMSIM_MPI_CALL(Comm_free);
    FMSIM_MPI_CALL(Comm_get_attr);
    FMSIM_MPI_CALL(Comm_rank);
    FMSIM_MPI_CALL(Comm_size);
    FMSIM_MPI_CALL(Comm_set_errhandler);
    FMSIM_MPI_CALL(Isend);
    FMSIM_MPI_CALL(Issend);
    FMSIM_MPI_CALL(Irecv);
    FMSIM_MPI_CALL(Iprobe);
    FMSIM_MPI_CALL(Test);
    FMSIM_MPI_CALL(Testsome);
    FMSIM_MPI_CALL(Wait);
    FMSIM_MPI_CALL(Cancel);
    FMSIM_MPI_CALL(Get_count);
#undef FMSIM_MPI_CALL
};

}  // namespace fmsim::fm::mpi
