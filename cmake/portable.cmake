# The toolchain file of the portable build, which needs only glibc 2.17 to run; see docs/reference/packaging.md.
# It has that glibc's headers, so for a newer function use `syscall`, and define a missing constant.
# PORTABLE_MACHINE is x86_64 or aarch64, and this machine's by default. Python_EXECUTABLE must have py-rattler.

set(CMAKE_TRY_COMPILE_PLATFORM_VARIABLES PORTABLE_MACHINE PORTABLE_TOOLS)
if(NOT PORTABLE_MACHINE)
    set(PORTABLE_MACHINE ${CMAKE_HOST_SYSTEM_PROCESSOR})
endif()
if(NOT PORTABLE_TOOLS)
    execute_process(COMMAND ${Python_EXECUTABLE} ${CMAKE_CURRENT_LIST_DIR}/../scripts/toolchain.py ${PORTABLE_MACHINE}
                    OUTPUT_VARIABLE PORTABLE_TOOLS OUTPUT_STRIP_TRAILING_WHITESPACE)
    if(NOT PORTABLE_TOOLS)
        message(FATAL_ERROR "The toolchain could not be made; the reason is above")
    endif()
endif()

if(NOT PORTABLE_MACHINE STREQUAL CMAKE_HOST_SYSTEM_PROCESSOR)
    set(CMAKE_SYSTEM_NAME Linux)
    set(CMAKE_SYSTEM_PROCESSOR ${PORTABLE_MACHINE})
endif()

# A user's modules may have set these for another compiler, another hwloc or this very CPU. The compiler and the
# linker read the second list themselves, while building.
set(read_by_tools CPATH C_INCLUDE_PATH CPLUS_INCLUDE_PATH LIBRARY_PATH LD_RUN_PATH COMPILER_PATH GCC_EXEC_PREFIX)
foreach(name CFLAGS CXXFLAGS LDFLAGS CMAKE_PREFIX_PATH PKG_CONFIG_PATH ${read_by_tools})
    unset(ENV{${name}})
endforeach()
list(JOIN read_by_tools " -u " read_by_tools)
set_property(GLOBAL PROPERTY RULE_LAUNCH_COMPILE "env -u ${read_by_tools}")
set_property(GLOBAL PROPERTY RULE_LAUNCH_LINK "env -u ${read_by_tools}")

set(CMAKE_C_COMPILER ${PORTABLE_TOOLS}/bin/${PORTABLE_MACHINE}-conda-linux-gnu-gcc)
set(CMAKE_CXX_COMPILER ${PORTABLE_TOOLS}/bin/${PORTABLE_MACHINE}-conda-linux-gnu-g++)
set(PKG_CONFIG_EXECUTABLE ${PORTABLE_TOOLS}/bin/pkg-config CACHE FILEPATH "")
set(ENV{PKG_CONFIG_LIBDIR} ${PORTABLE_TOOLS}/static/lib/pkgconfig)

set(CMAKE_FIND_ROOT_PATH ${PORTABLE_TOOLS}/static ${PORTABLE_TOOLS})
set(CMAKE_FIND_ROOT_PATH_MODE_PROGRAM NEVER)
foreach(kind LIBRARY INCLUDE PACKAGE)
    set(CMAKE_FIND_ROOT_PATH_MODE_${kind} ONLY)
endforeach()
