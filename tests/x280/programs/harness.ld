/* In the cached range of the cluster's DRAM bank, which qemu can map too. */
PHDRS { all PT_LOAD FLAGS(7); }
SECTIONS {
    . = 0x400030000000;
    __data = . + 0x100000;
    .text : { *(.text .text.*) } :all
    .data : ALIGN(4096) { *(.rodata* .srodata* .data* .sdata* .bss* .sbss*) }
    /DISCARD/ : { *(.eh_frame .note* .comment) }
}
