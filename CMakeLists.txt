cmake_minimum_required(VERSION 3.18)
project(torch-env VERSION 0.2.0 LANGUAGES C CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
# Quicker to compile than -O2, which prolog/CMakeLists.txt gives to the code where the program spends its time.
set(CMAKE_CXX_FLAGS_RELEASE "-O1")

option(BUILD_TESTING "Build the tests (needs Catch2)" ON)
option(TORCH_ENV_PLUGIN "Build the Slurm plugin (needs Slurm's headers)" ON)
option(TORCH_ENV_WERROR "Treat compiler warnings as errors" OFF)
option(TORCH_ENV_SANITIZE "Build with ASan, UBSan and the fuzz targets (needs clang)" OFF)

add_compile_options(-Wall -Wextra -Wpedantic -Wshadow -Wno-missing-field-initializers
                    -ffunction-sections -fdata-sections $<$<BOOL:${TORCH_ENV_WERROR}>:-Werror>)
# It suspects every function that takes a temporary and returns a reference, such as a look-up in a cache.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_GREATER_EQUAL 13)
    add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Wno-dangling-reference>)
endif()
if(TORCH_ENV_SANITIZE)
    add_compile_options(-fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all -gline-tables-only
                        -D_GLIBCXX_ASSERTIONS -Wno-missing-braces)
    add_link_options(-fsanitize=address,undefined)
else()
    # Both binaries run under whatever libstdc++ a job puts first on its path, so they carry their own.
    add_link_options(-static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--exclude-libs,ALL
                     LINKER:--as-needed)
endif()

include(cmake/Dependencies.cmake)
include(cmake/SharedFiles.cmake)
include(cmake/Unity.cmake)

add_subdirectory(wire)
add_subdirectory(prolog)
if(TORCH_ENV_PLUGIN)
    add_subdirectory(spank)
endif()

include(cmake/Manual.cmake)
include(cmake/PluginSource.cmake)
if(TORCH_ENV_PLUGIN)
    include(cmake/Packages.cmake)
endif()

if(BUILD_TESTING)
    enable_testing()
    add_subdirectory(tests)
endif()
