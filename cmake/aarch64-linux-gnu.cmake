# A toolchain file for building for aarch64 on another machine; see docs/reference/packaging.md.
#
# TARGET_ROOT is a folder that holds the arm64 packages of hwloc and Lua, unpacked. Leave it out if they are
# installed beside the machine's own (Debian's multiarch).

set(CMAKE_SYSTEM_NAME Linux)
set(CMAKE_SYSTEM_PROCESSOR aarch64)
set(CMAKE_C_COMPILER aarch64-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER aarch64-linux-gnu-g++)

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES TARGET_ROOT)
set(ENV{PKG_CONFIG_LIBDIR} ${TARGET_ROOT}/usr/lib/aarch64-linux-gnu/pkgconfig)
set(CMAKE_CROSSCOMPILING_EMULATOR qemu-aarch64)
if(TARGET_ROOT)
    set(ENV{PKG_CONFIG_SYSROOT_DIR} ${TARGET_ROOT})
    # Packages of headers alone are still found on this machine.
    set(CMAKE_FIND_ROOT_PATH ${TARGET_ROOT})
    set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
    set(CMAKE_FIND_ROOT_PATH_MODE_LIBRARY ONLY)
    set(CMAKE_CXX_FLAGS_INIT "-idirafter ${TARGET_ROOT}/usr/include/aarch64-linux-gnu")
    set(CMAKE_EXE_LINKER_FLAGS_INIT -Wl,-rpath-link,${TARGET_ROOT}/usr/lib/aarch64-linux-gnu)
    list(APPEND CMAKE_CROSSCOMPILING_EMULATOR -L ${TARGET_ROOT})
endif()
