/* l32r reads backwards only, and at most 256 KB, so literals lead and constants stay out of the way. */
ENTRY(_start)
SECTIONS {
    . = 0x400000;
    .text : { *(.literal) *(.text .text.* .iram1.*) }
    .rodata : { *(.rodata .rodata.*) }
    . = ALIGN(4096);
    .data : { *(.data .data.* .dram1.*) }
    .bss : { *(.bss .bss.* COMMON) }
}
