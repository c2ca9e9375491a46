# Settings for a session whose threads are the X280 harts.
set architecture riscv:rv64
set osabi none
set sysroot
set breakpoint pending on
set print thread-events off
set may-call-functions off
set remotetimeout unlimited
# Each cluster has other memory at the same addresses.
set stack-cache off
set trust-readonly-sections on
