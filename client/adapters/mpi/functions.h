/* functions.h: the calls that are traced. A row has the name, the number of arguments, a letter for each, the role and
 * the kind of slice. COUNTED is for those that MPI 4 also has with 64-bit counts, as NAME_c, and LONG for those that
 * have only such counts.
 *
 *   n t   a count and its type          x     such a count for each rank     m     a number of partitions
 *   N M   other counts                  b     a buffer or MPI_IN_PLACE       o     a root
 *   v y   counts and offsets to send    V Y   other arrays of those          f     a flag
 *   p g   a destination and its tag     P G   a source and its tag           s     statuses
 *   c     a communicator                w     where one is stored            r k   requests and their number
 *   X     a window                      W     where one is stored            q     a rank in the window
 *   i u   indices and their number      .     anything else
 */
#pragma once

/* A collective's blocking, non-blocking and persistent forms. */
#define SEA_MPI_FORMS(X, name, started, count, count_1, count_2, letters) \
    X(name, count, letters, COLLECTIVE, WAIT) \
    X(started, count_1, letters "r", COLLECTIVE, RUNTIME) \
    X(name##_init, count_2, letters ".r", PREPARE_COLLECTIVE, RUNTIME)

#define SEA_MPI_FUNCTIONS(X, COUNTED, LONG) \
    X(Init, 2, "..", START, RUNTIME) \
    X(Init_thread, 4, "....", START, RUNTIME) \
    X(Finalize, 0, "", FINISH, RUNTIME) \
    COUNTED(Send, 6, ".ntpgc", TRANSFER, WAIT) \
    COUNTED(Ssend, 6, ".ntpgc", TRANSFER, WAIT) \
    COUNTED(Rsend, 6, ".ntpgc", TRANSFER, WAIT) \
    COUNTED(Bsend, 6, ".ntpgc", TRANSFER, WAIT) \
    COUNTED(Recv, 7, ".N.PGcs", TRANSFER, WAIT) \
    COUNTED(Sendrecv, 12, ".ntpg.N.PGcs", TRANSFER, WAIT) \
    COUNTED(Sendrecv_replace, 9, ".ntpgPGcs", TRANSFER, WAIT) \
    X(Mprobe, 5, "PGc.s", TRANSFER, WAIT) \
    X(Improbe, 6, "PGcf.s", TRANSFER, RUNTIME) \
    COUNTED(Isend, 7, ".ntpgcr", TRANSFER, RUNTIME) \
    COUNTED(Issend, 7, ".ntpgcr", TRANSFER, RUNTIME) \
    COUNTED(Irsend, 7, ".ntpgcr", TRANSFER, RUNTIME) \
    COUNTED(Ibsend, 7, ".ntpgcr", TRANSFER, RUNTIME) \
    COUNTED(Irecv, 7, ".N.PGcr", TRANSFER, RUNTIME) \
    COUNTED(Isendrecv, 12, ".ntpg.N.PGcr", TRANSFER, RUNTIME) \
    COUNTED(Isendrecv_replace, 9, ".ntpgPGcr", TRANSFER, RUNTIME) \
    COUNTED(Send_init, 7, ".ntpgcr", PREPARE, RUNTIME) \
    COUNTED(Ssend_init, 7, ".ntpgcr", PREPARE, RUNTIME) \
    COUNTED(Rsend_init, 7, ".ntpgcr", PREPARE, RUNTIME) \
    COUNTED(Bsend_init, 7, ".ntpgcr", PREPARE, RUNTIME) \
    COUNTED(Recv_init, 7, ".N.PGcr", PREPARE, RUNTIME) \
    LONG(Psend_init, 9, ".mntpgc.r", PREPARE, RUNTIME) \
    LONG(Precv_init, 9, ".m..PGc.r", PREPARE, RUNTIME) \
    X(Pready, 2, "..", PLAIN, RUNTIME) \
    X(Pready_range, 3, "...", PLAIN, RUNTIME) \
    X(Pready_list, 3, "...", PLAIN, RUNTIME) \
    X(Parrived, 3, "...", PLAIN, RUNTIME) \
    X(Start, 1, "r", RESTART, RUNTIME) \
    X(Startall, 2, "kr", RESTART, RUNTIME) \
    X(Cancel, 1, "r", CANCEL, RUNTIME) \
    X(Request_free, 1, "r", FREE_REQUEST, RUNTIME) \
    X(Wait, 2, "rs", COMPLETE, WAIT) \
    X(Waitall, 3, "krs", COMPLETE, WAIT) \
    X(Waitany, 4, "kris", COMPLETE, WAIT) \
    X(Waitsome, 5, "kruis", COMPLETE, WAIT) \
    X(Test, 3, "rfs", COMPLETE, RUNTIME) \
    X(Testall, 4, "krfs", COMPLETE, RUNTIME) \
    X(Testany, 5, "krifs", COMPLETE, RUNTIME) \
    X(Testsome, 5, "kruis", COMPLETE, RUNTIME) \
    X(Probe, 4, "..c.", PLAIN, WAIT) \
    X(Iprobe, 5, "..c..", PLAIN, RUNTIME) \
    COUNTED(Mrecv, 5, ".N...", PLAIN, WAIT) \
    COUNTED(Imrecv, 5, ".N...", PLAIN, RUNTIME) \
    SEA_MPI_FORMS(COUNTED, Bcast, Ibcast, 5, 6, 7, ".ntoc") \
    SEA_MPI_FORMS(COUNTED, Reduce, Ireduce, 7, 8, 9, "..nt.oc") \
    SEA_MPI_FORMS(COUNTED, Allreduce, Iallreduce, 6, 7, 8, "..nt.c") \
    SEA_MPI_FORMS(COUNTED, Scan, Iscan, 6, 7, 8, "..nt.c") \
    SEA_MPI_FORMS(COUNTED, Exscan, Iexscan, 6, 7, 8, "..nt.c") \
    SEA_MPI_FORMS(COUNTED, Gather, Igather, 8, 9, 10, "bnt.N.oc") \
    SEA_MPI_FORMS(COUNTED, Scatter, Iscatter, 8, 9, 10, ".N.bntoc") \
    SEA_MPI_FORMS(COUNTED, Allgather, Iallgather, 7, 8, 9, "bnt.N.c") \
    SEA_MPI_FORMS(COUNTED, Alltoall, Ialltoall, 7, 8, 9, "bxt.N.c") \
    SEA_MPI_FORMS(COUNTED, Reduce_scatter_block, Ireduce_scatter_block, 6, 7, 8, "..xt.c") \
    SEA_MPI_FORMS(COUNTED, Gatherv, Igatherv, 9, 10, 11, "bnt.VY.oc") \
    SEA_MPI_FORMS(COUNTED, Scatterv, Iscatterv, 9, 10, 11, ".VY.bntoc") \
    SEA_MPI_FORMS(COUNTED, Allgatherv, Iallgatherv, 8, 9, 10, "bnt.VY.c") \
    SEA_MPI_FORMS(COUNTED, Alltoallv, Ialltoallv, 9, 10, 11, "bvyt.VY.c") \
    SEA_MPI_FORMS(COUNTED, Alltoallw, Ialltoallw, 9, 10, 11, "bvy..VY.c") \
    SEA_MPI_FORMS(COUNTED, Reduce_scatter, Ireduce_scatter, 6, 7, 8, "..vt.c") \
    SEA_MPI_FORMS(COUNTED, Neighbor_allgather, Ineighbor_allgather, 7, 8, 9, ".N..M.c") \
    SEA_MPI_FORMS(COUNTED, Neighbor_allgatherv, Ineighbor_allgatherv, 8, 9, 10, ".N..VY.c") \
    SEA_MPI_FORMS(COUNTED, Neighbor_alltoall, Ineighbor_alltoall, 7, 8, 9, ".N..M.c") \
    SEA_MPI_FORMS(COUNTED, Neighbor_alltoallv, Ineighbor_alltoallv, 9, 10, 11, ".vy..VY.c") \
    SEA_MPI_FORMS(COUNTED, Neighbor_alltoallw, Ineighbor_alltoallw, 9, 10, 11, ".v...V..c") \
    SEA_MPI_FORMS(X, Barrier, Ibarrier, 1, 2, 3, "c") \
    X(Comm_idup, 3, "c.r", COLLECTIVE, RUNTIME) \
    X(Comm_dup, 2, "cw", COLLECTIVE, WAIT) \
    X(Comm_dup_with_info, 3, "c.w", COLLECTIVE, WAIT) \
    X(Comm_split, 4, "c..w", COLLECTIVE, WAIT) \
    X(Comm_split_type, 5, "c...w", COLLECTIVE, WAIT) \
    X(Comm_create, 3, "c.w", COLLECTIVE, WAIT) \
    X(Cart_create, 6, "c....w", COLLECTIVE, WAIT) \
    X(Cart_sub, 3, "c.w", COLLECTIVE, WAIT) \
    X(Graph_create, 6, "c....w", COLLECTIVE, WAIT) \
    X(Dist_graph_create, 9, "c.......w", COLLECTIVE, WAIT) \
    X(Dist_graph_create_adjacent, 10, "c........w", COLLECTIVE, WAIT) \
    X(Intercomm_create, 6, "c....w", COLLECTIVE, WAIT) \
    X(Intercomm_merge, 3, "c.w", COLLECTIVE, WAIT) \
    COUNTED(Win_create, 6, "..N.cW", COLLECTIVE, WAIT) \
    COUNTED(Win_allocate, 6, ".N.c.W", COLLECTIVE, WAIT) \
    COUNTED(Win_allocate_shared, 6, ".N.c.W", COLLECTIVE, WAIT) \
    X(Win_create_dynamic, 3, ".cW", COLLECTIVE, WAIT) \
    X(File_open, 5, "c....", COLLECTIVE, WAIT) \
    X(Comm_create_group, 4, "c..w", PLAIN, WAIT) \
    X(Comm_free, 1, "w", FREE_COMM, RUNTIME) \
    X(Comm_disconnect, 1, "w", FREE_COMM, RUNTIME) \
    COUNTED(Put, 8, ".ntq.N.X", PLAIN, RUNTIME) \
    COUNTED(Get, 8, ".ntq.N.X", PLAIN, RUNTIME) \
    COUNTED(Accumulate, 9, ".ntq.N..X", PLAIN, RUNTIME) \
    COUNTED(Rput, 9, ".ntq.N.X.", PLAIN, RUNTIME) \
    COUNTED(Rget, 9, ".ntq.N.X.", PLAIN, RUNTIME) \
    COUNTED(Raccumulate, 10, ".ntq.N..X.", PLAIN, RUNTIME) \
    COUNTED(Get_accumulate, 12, ".M..ntq.N..X", PLAIN, RUNTIME) \
    X(Fetch_and_op, 7, "...q..X", PLAIN, RUNTIME) \
    X(Compare_and_swap, 7, "....q.X", PLAIN, RUNTIME) \
    X(Win_post, 3, "...", PLAIN, RUNTIME) \
    X(Win_fence, 2, ".X", COLLECTIVE, WAIT) \
    X(Win_start, 3, "...", PLAIN, WAIT) \
    X(Win_complete, 1, ".", PLAIN, WAIT) \
    X(Win_wait, 1, ".", PLAIN, WAIT) \
    X(Win_lock, 4, ".q.X", PLAIN, WAIT) \
    X(Win_unlock, 2, "qX", PLAIN, WAIT) \
    X(Win_lock_all, 2, "..", PLAIN, WAIT) \
    X(Win_unlock_all, 1, ".", PLAIN, WAIT) \
    X(Win_flush, 2, "qX", PLAIN, WAIT) \
    X(Win_flush_all, 1, ".", PLAIN, WAIT) \
    X(Win_flush_local, 2, "qX", PLAIN, WAIT) \
    X(Win_flush_local_all, 1, ".", PLAIN, WAIT) \
    X(Win_free, 1, "W", FREE_WINDOW, WAIT) \
    X(File_close, 1, ".", PLAIN, RUNTIME) \
    X(File_sync, 1, ".", PLAIN, RUNTIME) \
    X(File_set_view, 6, "......", PLAIN, RUNTIME) \
    COUNTED(File_read, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_read_all, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_read_shared, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_read_ordered, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_iread, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_read_at, 6, "...nt.", PLAIN, RUNTIME) \
    COUNTED(File_read_at_all, 6, "...nt.", PLAIN, RUNTIME) \
    COUNTED(File_iread_at, 6, "...nt.", PLAIN, RUNTIME) \
    COUNTED(File_write, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_write_all, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_write_shared, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_write_ordered, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_iwrite, 5, "..nt.", PLAIN, RUNTIME) \
    COUNTED(File_write_at, 6, "...nt.", PLAIN, RUNTIME) \
    COUNTED(File_write_at_all, 6, "...nt.", PLAIN, RUNTIME) \
    COUNTED(File_iwrite_at, 6, "...nt.", PLAIN, RUNTIME)
