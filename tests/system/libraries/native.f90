program annotated
    use, intrinsic :: iso_c_binding
    use seatrace
    implicit none
    type(sea_attribute) :: stage
    type(sea_channel) :: channel
    character(20) :: padded = "warm"
    integer(c_int64_t) :: id
    integer :: step, status

    channel = sea_channel_create("fortran")
    call sea_channel_set(channel, "output", "fortran.seadb")
    call sea_channel_activate(channel, status)
    if (status /= SEA_OK) stop 1

    stage = sea_attribute_create("stage", SEA_TYPE_STRING, SEA_QUIET)
    call sea_attribute_begin(sea_attribute_find("stage"), padded)
    call sea_attribute_set(stage, 1, status)
    if (status /= SEA_ERROR_TYPE) stop 2
    call sea_region_begin_as(SEA_REGION_LOOP, "steps")
    call sea_region_arg("dt", 0.25d0)
    call sea_region_arg("implicit", .true.)
    do step = 1, 2
        call sea_iteration_begin("steps", step)
        call sea_region_end("steps")
    end do
    call sea_region_end("steps")
    call sea_attribute_end(stage)

    id = sea_message_id()
    call sea_message_send("halo", id, 80_c_int64_t, [0])
    call sea_message_begin("halo", id)
    call sea_region_end("halo", status)
    if (status /= SEA_OK) stop 3
end program
