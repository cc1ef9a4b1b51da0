# Start-up and system calls for Linux on Xtensa, windowed ABI.
# A system call takes its number in a2 and its arguments in a6, a3 and a4.

    .macro function name
    .p2align 2
    .weak \name
    .type \name, @function
\name:
    entry a1, 32
    .endm

    .macro system_call number
    mov.n a6, a2
    movi a2, \number
    syscall
    retw.n
    .endm

    .text
    .literal .Lmain_address, main
    .p2align 2
    .global _start
_start:
    l32r a8, .Lmain_address
    callx4 a8                   # leaves main's result in a6
    movi a2, 118                # exit
    syscall

    function sys_read
    system_call 12

    function sys_write
    system_call 13

# QEMU divides, or takes the root, in the one instruction that on a chip only adjusts the exponent.
# These two routines therefore work under QEMU alone; the tracer charges for the chip's full sequence.
    function __divsf3
    wfr f1, a3
    wfr f2, a2
    mkdadj.s f1, f2
    rfr a2, f1
    retw.n

    function sqrtf
    wfr f2, a2
    mksadj.s f1, f2
    rfr a2, f1
    retw.n
