! Rank 0 sends 5 messages of 10 integers to rank 1.
program ranks
    use mpi_f08
    integer :: rank, i, numbers(10) = 7
    call MPI_Init()
    call MPI_Comm_rank(MPI_COMM_WORLD, rank)
    do i = 1, 5
        if (rank == 0) call MPI_Send(numbers, 10, MPI_INTEGER, 1, i, MPI_COMM_WORLD)
        if (rank == 1) call MPI_Recv(numbers, 10, MPI_INTEGER, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE)
    end do
    call MPI_Finalize()
end program
