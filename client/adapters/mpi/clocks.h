/* clocks.h: measures how far each rank's clock is from rank 0's, for `seactl import`. */
#pragma once

/* After MPI_Init. It also sets the job's id. */
void sea_mpi_start_clocks(void);
/* Before MPI_Finalize. */
void sea_mpi_finish_clocks(void);
