# Declared in every test build, so that clang-tidy sees the targets; built only by scripts/sanitize.
file(GLOB fuzz_sources CONFIGURE_DEPENDS *.cpp)
add_library(fuzz-targets OBJECT EXCLUDE_FROM_ALL ${fuzz_sources} ../unit/support/temp_dir.cpp
            ../unit/support/elf_builder.cpp)
torch_env_group_by_folder(fuzz-targets)
target_include_directories(fuzz-targets PRIVATE ../unit)
target_link_libraries(fuzz-targets PUBLIC stages)

if(TORCH_ENV_SANITIZE)
    add_executable(fuzz)
    target_link_libraries(fuzz PRIVATE fuzz-targets stages)
    target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
    set_target_properties(fuzz PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
endif()
