! Uses both libraries that aether::mpi brings.
program main
    use, intrinsic :: iso_c_binding, only: c_size_t
    use mpi
    implicit none
    interface
        integer(c_size_t) function aether_thread_count() bind(c)
            import :: c_size_t
        end function
    end interface
    logical :: started
    integer :: status

    call MPI_Initialized(started, status)
    if (started .or. aether_thread_count() < 1) error stop
end program
