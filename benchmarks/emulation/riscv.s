# Start-up and system calls for Linux on RISC-V. A system call takes its number in a7.

    .macro system_call number
    li a7, \number
    ecall
    ret
    .endm

    .text
    .global _start, sys_read, sys_write
_start:
    call main
    system_call 93              # exit
sys_read:
    system_call 63
sys_write:
    system_call 64
