/* __base and __stack_bytes are given to the linker. */
ENTRY(_start)
PHDRS { image PT_LOAD; }
SECTIONS {
    . = __base;
    .text : { KEEP(*(.text.start)) *(.text .text.*) } :image
    .rodata : { *(.rodata .rodata.* .srodata .srodata.*) }
    .data : ALIGN(64) { *(.data .data.* .sdata .sdata.*) }
    .bss : ALIGN(64) { *(.bss .bss.* .sbss .sbss.* COMMON) }
    . = ALIGN(64);
    __stacks = .;
    __stacks_end = . + 4 * __stack_bytes;
    /DISCARD/ : { *(.eh_frame .note .note.*) }
}
