! Seatrace's annotation API for Fortran. Compile this file with your program, and link with `pkg-config --libs seatrace`.
! The names are those of seatrace.h. Text loses its trailing blanks, and `status` is optional everywhere.
module seatrace
    use, intrinsic :: iso_c_binding
    implicit none
    private

    integer(c_int), parameter, public :: SEA_OK = 0, SEA_ERROR_NULL = -1, SEA_ERROR_TYPE = -2, &
        SEA_ERROR_NOT_FOUND = -3, SEA_ERROR_SPACE = -4, SEA_ERROR_UNBALANCED = -5, SEA_ERROR_LIMIT = -6, &
        SEA_ERROR_BUSY = -7, SEA_ERROR_FAILED = -8
    integer(c_int), parameter, public :: SEA_TYPE_BOOL = 1, SEA_TYPE_INT = 2, SEA_TYPE_DOUBLE = 4, SEA_TYPE_STRING = 5
    integer(c_int), parameter, public :: SEA_REGION_TASK = 0, SEA_REGION_PHASE = 1, SEA_REGION_LOOP = 2, &
        SEA_REGION_PACK = 3, SEA_REGION_UNPACK = 4, SEA_REGION_IDLE = 5, SEA_REGION_WAIT = 8, SEA_REGION_RUNTIME = 9
    integer(c_int), parameter, public :: SEA_PER_THREAD = 0, SEA_PER_PROCESS = 1, SEA_QUIET = 2, SEA_HIDDEN = 4
    integer(c_int), parameter, public :: SEA_NO_LIMIT = -1
    integer(c_int), parameter, public :: SEA_LOCK_WAITING = 0, SEA_LOCK_CANCELLED = 1, SEA_LOCK_ACQUIRED = 2, &
        SEA_LOCK_RELEASING = 3

    type, public :: sea_attribute
        type(c_ptr), private :: handle = c_null_ptr
    end type

    type, public :: sea_channel
        type(c_ptr), private :: handle = c_null_ptr
    end type

    type, bind(c) :: variant
        integer(c_int32_t) :: type = 0, size = 0
        integer(c_int64_t) :: bits = 0
    end type

    abstract interface
        integer(c_int) function of_text(text) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
        end function
        integer(c_int) function of_text_and_number(text, number) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
            integer(c_int64_t), value :: number
        end function
        integer(c_int) function of_text_and_value(text, value) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
            type(variant), value :: value
        end function
        integer(c_int) function of_number(number) bind(c)
            import
            integer(c_int64_t), value :: number
        end function
        integer(c_int) function of_handle(handle) bind(c)
            import
            type(c_ptr), value :: handle
        end function
        integer(c_int) function of_handle_and_value(handle, value) bind(c)
            import
            type(c_ptr), value :: handle
            type(variant), value :: value
        end function
        integer(c_int) function of_handle_and_texts(handle, key, value) bind(c)
            import
            type(c_ptr), value :: handle
            character(kind=c_char), intent(in) :: key(*), value(*)
        end function
        type(c_ptr) function handle_of_text(text) bind(c)
            import
            character(kind=c_char), intent(in) :: text(*)
        end function
    end interface

    interface
        integer(c_int) function c_region_begin_as(kind, name) bind(c, name="sea_region_begin_as")
            import
            integer(c_int), value :: kind
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int) function c_region_limit(depth, children) bind(c, name="sea_region_limit")
            import
            integer(c_int32_t), value :: depth, children
        end function
        type(c_ptr) function c_attribute_create(name, type, properties) bind(c, name="sea_attribute_create")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int), value :: type, properties
        end function
        integer(c_int) function c_snapshot_push(name, extras, count) bind(c, name="sea_snapshot_push")
            import
            character(kind=c_char), intent(in) :: name(*)
            type(c_ptr), value :: extras
            integer(c_size_t), value :: count
        end function
        integer(c_int) function c_message_send(name, id, bytes, to, count) bind(c, name="sea_message_send")
            import
            character(kind=c_char), intent(in) :: name(*)
            integer(c_int64_t), value :: id, bytes
            integer(c_int32_t), intent(in) :: to(*)
            integer(c_int), value :: count
        end function
        integer(c_int) function c_channel_report(channel, options, fd) bind(c, name="sea_channel_report")
            import
            type(c_ptr), value :: channel
            character(kind=c_char), intent(in) :: options(*)
            integer(c_int), value :: fd
        end function
        integer(c_int) function c_lock_note(event, lock, name) bind(c, name="sea_lock_note")
            import
            integer(c_int), value :: event
            type(*), intent(in) :: lock
            character(kind=c_char), intent(in) :: name(*)
        end function
        integer(c_int64_t) function c_handle_of_name(domain, name) bind(c, name="sea_handle_of_name")
            import
            character(kind=c_char), intent(in) :: domain(*), name(*)
        end function
        subroutine sea_begin(region) bind(c)
            import
            integer(c_int64_t), value :: region
        end subroutine
        subroutine c_measure_cpu_time(on) bind(c, name="sea_measure_cpu_time")
            import
            logical(c_bool), value :: on
        end subroutine
        integer(c_int64_t) function sea_region_share() bind(c)
            import
        end function
        integer(c_int64_t) function sea_message_id() bind(c)
            import
        end function
    end interface

    procedure(of_text), bind(c, name="sea_region_begin") :: c_region_begin
    procedure(of_text), bind(c, name="sea_region_end") :: c_region_end
    procedure(of_text), bind(c, name="sea_region_implementation") :: c_region_implementation
    procedure(of_text), bind(c, name="sea_mark") :: c_mark
    procedure(of_text), bind(c, name="sea_note") :: c_note
    procedure(of_text_and_number), bind(c, name="sea_iteration_begin") :: c_iteration_begin
    procedure(of_text_and_number), bind(c, name="sea_worker_begin") :: c_worker_begin
    procedure(of_text_and_number), bind(c, name="sea_message_begin") :: c_message_begin
    procedure(of_text_and_value), bind(c, name="sea_region_arg") :: c_region_arg
    procedure(of_text_and_value), bind(c, name="sea_global") :: c_global
    procedure(of_text_and_value), bind(c, name="sea_counter_set") :: c_counter_set
    procedure(of_text_and_value), bind(c, name="sea_counter_add") :: c_counter_add
    procedure(of_text), bind(c, name="sea_set_thread_name") :: c_set_thread_name
    procedure(of_number), bind(c, name="sea_end") :: c_end
    procedure(of_number), bind(c, name="sea_memory_usage") :: c_memory_usage
    procedure(of_number), bind(c, name="sea_message_enqueue") :: c_message_enqueue
    procedure(of_number), bind(c, name="sea_message_dequeue") :: c_message_dequeue
    procedure(of_handle), bind(c, name="sea_attribute_end") :: c_attribute_end
    procedure(of_handle), bind(c, name="sea_channel_activate") :: c_channel_activate
    procedure(of_handle), bind(c, name="sea_channel_deactivate") :: c_channel_deactivate
    procedure(of_handle), bind(c, name="sea_channel_flush") :: c_channel_flush
    procedure(of_handle), bind(c, name="sea_channel_delete") :: c_channel_delete
    procedure(of_handle_and_value), bind(c, name="sea_attribute_set") :: c_attribute_set
    procedure(of_handle_and_value), bind(c, name="sea_attribute_begin") :: c_attribute_begin
    procedure(of_handle_and_texts), bind(c, name="sea_channel_preset") :: c_channel_preset
    procedure(of_handle_and_texts), bind(c, name="sea_channel_set") :: c_channel_set
    procedure(handle_of_text), bind(c, name="sea_attribute_find") :: c_attribute_find
    procedure(handle_of_text), bind(c, name="sea_channel_create") :: c_channel_create

    public :: sea_region_begin, sea_region_begin_as, sea_iteration_begin, sea_worker_begin, sea_region_end
    public :: sea_region_arg, sea_region_implementation, sea_region_limit, sea_mark, sea_note, sea_memory_usage
    public :: sea_attribute_set, sea_attribute_begin, sea_attribute_end, sea_global, sea_snapshot_push
    public :: sea_message_send, sea_message_broadcast, sea_message_enqueue, sea_message_dequeue, sea_message_begin
    public :: sea_channel_preset, sea_channel_set, sea_channel_activate, sea_channel_deactivate, sea_channel_flush
    public :: sea_channel_delete, sea_channel_report, sea_attribute_create, sea_attribute_find, sea_channel_create
    public :: sea_measure_cpu_time, sea_region_share, sea_message_id
    public :: sea_counter_set, sea_counter_add, sea_lock_note, sea_set_thread_name
    public :: sea_handle_of_name, sea_begin, sea_end

contains

    pure function z(text)
        character(*), intent(in) :: text
        character(len_trim(text) + 1, kind=c_char) :: z
        z = trim(text) // c_null_char
    end function

    ! A value of any other type becomes one of none, which every call refuses.
    type(variant) function variant_of(value)
        class(*), intent(in), target :: value
        select type (value)
        type is (logical)
            variant_of = variant(SEA_TYPE_BOOL, 0, merge(1, 0, value))
        type is (integer(c_int32_t))
            variant_of = variant(SEA_TYPE_INT, 0, value)
        type is (integer(c_int64_t))
            variant_of = variant(SEA_TYPE_INT, 0, value)
        type is (real(c_float))
            variant_of = variant(SEA_TYPE_DOUBLE, 0, transfer(real(value, c_double), 0_c_int64_t))
        type is (real(c_double))
            variant_of = variant(SEA_TYPE_DOUBLE, 0, transfer(value, 0_c_int64_t))
        type is (character(*))
            variant_of = variant(SEA_TYPE_STRING, len_trim(value), transfer(c_loc(value), 0_c_intptr_t))
        class default
            variant_of = variant()
        end select
    end function

    subroutine give(result, status)
        integer(c_int), intent(in) :: result
        integer, intent(out), optional :: status
        if (present(status)) status = result
    end subroutine

    type(sea_attribute) function sea_attribute_create(name, type, properties)
        character(*), intent(in) :: name
        integer(c_int), intent(in) :: type, properties
        sea_attribute_create%handle = c_attribute_create(z(name), type, properties)
    end function

    type(sea_attribute) function sea_attribute_find(name)
        character(*), intent(in) :: name
        sea_attribute_find%handle = c_attribute_find(z(name))
    end function

    type(sea_channel) function sea_channel_create(name)
        character(*), intent(in) :: name
        sea_channel_create%handle = c_channel_create(z(name))
    end function

    subroutine sea_measure_cpu_time(on)
        logical, intent(in) :: on
        call c_measure_cpu_time(logical(on, c_bool))
    end subroutine

    subroutine sea_region_begin(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_region_begin(z(name)), status)
    end subroutine

    subroutine sea_region_begin_as(kind, name, status)
        integer(c_int), intent(in) :: kind
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_region_begin_as(kind, z(name)), status)
    end subroutine

    subroutine sea_iteration_begin(loop, number, status)
        character(*), intent(in) :: loop
        integer, intent(in) :: number
        integer, intent(out), optional :: status
        call give(c_iteration_begin(z(loop), int(number, c_int64_t)), status)
    end subroutine

    subroutine sea_worker_begin(name, parent, status)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: parent
        integer, intent(out), optional :: status
        call give(c_worker_begin(z(name), parent), status)
    end subroutine

    subroutine sea_region_end(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_region_end(z(name)), status)
    end subroutine

    subroutine sea_region_arg(key, value, status)
        character(*), intent(in) :: key
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_region_arg(z(key), variant_of(value)), status)
    end subroutine

    subroutine sea_region_implementation(label, status)
        character(*), intent(in) :: label
        integer, intent(out), optional :: status
        call give(c_region_implementation(z(label)), status)
    end subroutine

    subroutine sea_region_limit(depth, children, status)
        integer(c_int), intent(in) :: depth, children
        integer, intent(out), optional :: status
        call give(c_region_limit(depth, children), status)
    end subroutine

    subroutine sea_mark(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_mark(z(name)), status)
    end subroutine

    subroutine sea_note(text, status)
        character(*), intent(in) :: text
        integer, intent(out), optional :: status
        call give(c_note(z(text)), status)
    end subroutine

    subroutine sea_memory_usage(bytes, status)
        integer(c_int64_t), intent(in) :: bytes
        integer, intent(out), optional :: status
        call give(c_memory_usage(bytes), status)
    end subroutine

    subroutine sea_counter_set(name, value, status)
        character(*), intent(in) :: name
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_counter_set(z(name), variant_of(value)), status)
    end subroutine

    subroutine sea_counter_add(name, value, status)
        character(*), intent(in) :: name
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_counter_add(z(name), variant_of(value)), status)
    end subroutine

    subroutine sea_lock_note(event, lock, name, status)
        integer(c_int), intent(in) :: event
        type(*), intent(in) :: lock
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_lock_note(event, lock, z(name)), status)
    end subroutine

    subroutine sea_set_thread_name(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_set_thread_name(z(name)), status)
    end subroutine

    integer(c_int64_t) function sea_handle_of_name(domain, name)
        character(*), intent(in) :: domain, name
        sea_handle_of_name = c_handle_of_name(z(domain), z(name))
    end function

    subroutine sea_end(region, status)
        integer(c_int64_t), intent(in) :: region
        integer, intent(out), optional :: status
        call give(c_end(region), status)
    end subroutine

    subroutine sea_attribute_set(attribute, value, status)
        type(sea_attribute), intent(in) :: attribute
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_attribute_set(attribute%handle, variant_of(value)), status)
    end subroutine

    subroutine sea_attribute_begin(attribute, value, status)
        type(sea_attribute), intent(in) :: attribute
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_attribute_begin(attribute%handle, variant_of(value)), status)
    end subroutine

    subroutine sea_attribute_end(attribute, status)
        type(sea_attribute), intent(in) :: attribute
        integer, intent(out), optional :: status
        call give(c_attribute_end(attribute%handle), status)
    end subroutine

    subroutine sea_global(name, value, status)
        character(*), intent(in) :: name
        class(*), intent(in), target :: value
        integer, intent(out), optional :: status
        call give(c_global(z(name), variant_of(value)), status)
    end subroutine

    subroutine sea_snapshot_push(name, status)
        character(*), intent(in) :: name
        integer, intent(out), optional :: status
        call give(c_snapshot_push(z(name), c_null_ptr, 0_c_size_t), status)
    end subroutine

    subroutine sea_message_send(name, id, bytes, to, status)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: id, bytes
        integer(c_int32_t), intent(in) :: to(:)
        integer, intent(out), optional :: status
        call give(c_message_send(z(name), id, bytes, to, size(to, kind=c_int)), status)
    end subroutine

    subroutine sea_message_broadcast(name, id, bytes, status)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: id, bytes
        integer, intent(out), optional :: status
        call give(c_message_send(z(name), id, bytes, [0_c_int32_t], -1_c_int), status)
    end subroutine

    subroutine sea_message_enqueue(id, status)
        integer(c_int64_t), intent(in) :: id
        integer, intent(out), optional :: status
        call give(c_message_enqueue(id), status)
    end subroutine

    subroutine sea_message_dequeue(id, status)
        integer(c_int64_t), intent(in) :: id
        integer, intent(out), optional :: status
        call give(c_message_dequeue(id), status)
    end subroutine

    subroutine sea_message_begin(name, id, status)
        character(*), intent(in) :: name
        integer(c_int64_t), intent(in) :: id
        integer, intent(out), optional :: status
        call give(c_message_begin(z(name), id), status)
    end subroutine

    subroutine sea_channel_preset(channel, key, value, status)
        type(sea_channel), intent(in) :: channel
        character(*), intent(in) :: key, value
        integer, intent(out), optional :: status
        call give(c_channel_preset(channel%handle, z(key), z(value)), status)
    end subroutine

    subroutine sea_channel_set(channel, key, value, status)
        type(sea_channel), intent(in) :: channel
        character(*), intent(in) :: key, value
        integer, intent(out), optional :: status
        call give(c_channel_set(channel%handle, z(key), z(value)), status)
    end subroutine

    subroutine sea_channel_activate(channel, status)
        type(sea_channel), intent(in) :: channel
        integer, intent(out), optional :: status
        call give(c_channel_activate(channel%handle), status)
    end subroutine

    subroutine sea_channel_deactivate(channel, status)
        type(sea_channel), intent(in) :: channel
        integer, intent(out), optional :: status
        call give(c_channel_deactivate(channel%handle), status)
    end subroutine

    subroutine sea_channel_flush(channel, status)
        type(sea_channel), intent(in) :: channel
        integer, intent(out), optional :: status
        call give(c_channel_flush(channel%handle), status)
    end subroutine

    subroutine sea_channel_delete(channel, status)
        type(sea_channel), intent(in) :: channel
        integer, intent(out), optional :: status
        call give(c_channel_delete(channel%handle), status)
    end subroutine

    subroutine sea_channel_report(channel, options, fd, status)
        type(sea_channel), intent(in) :: channel
        character(*), intent(in) :: options
        integer(c_int), intent(in) :: fd
        integer, intent(out), optional :: status
        call give(c_channel_report(channel%handle, z(options), fd), status)
    end subroutine

end module
