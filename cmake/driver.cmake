# The kernel driver's stand-in. Every process under it loads it, so it is small, and loads the card only when needed.
file(GLOB driver_sources CONFIGURE_DEPENDS src/host/driver/*.cpp)
add_library(ttcpu_driver SHARED ${driver_sources} src/host/free_clock.cpp src/base/threads.cpp src/chips/chip_spec.cpp src/chips/costs.cpp)
target_link_libraries(ttcpu_driver PRIVATE ttcpu_options)
target_link_options(ttcpu_driver PRIVATE
  -Wl,--version-script=${CMAKE_CURRENT_SOURCE_DIR}/src/host/driver/exports.map -Wl,-z,defs -Wl,-z,nodelete -Wl,--hash-style=gnu)
# Preloading the system's libstdc++ would keep every program from a newer one of its own, as conda's have.
include(CheckLinkerFlag)
check_linker_flag(CXX -static-libstdc++ HAS_STATIC_LIBSTDCXX)
if(HAS_STATIC_LIBSTDCXX)
  target_link_options(ttcpu_driver PRIVATE -static-libstdc++ -Wl,--exclude-libs,ALL)
  # The unused parts of that library, and a static libgcc, would need a newer glibc than the wheel may.
  target_link_options(ttcpu_driver PRIVATE -Wl,--gc-sections)
endif()
set_target_properties(ttcpu_driver PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
install(TARGETS ttcpu_driver LIBRARY DESTINATION ttcpu/lib)
if(TTCPU_TESTS)
  set_target_properties(ttcpu_driver PROPERTIES EXCLUDE_FROM_ALL ON)  # only the linter needs it there
else()
  add_dependencies(ttcpu ttcpu_driver)  # it is looked for beside the card's library
endif()
