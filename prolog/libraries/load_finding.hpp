// Puts what the model of ld.so predicts into words. Whether it weighs as proof is settled by the caller.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include "core/check.hpp"
#include "job/job.hpp"
#include "loader/process.hpp"

namespace torch_env::libraries {

extern const Check library_missing;
extern const Check library_symbol_version;

extern const Check library_architecture;

// "PATH  (LD_LIBRARY_PATH, from module gcc/9.5.0)", or the path alone for Rule::path.
using DescribeLibrary = std::function<std::string(const loader::Library&)>;

// Names the rule that finds a library, and the module or package that it belongs to.
DescribeLibrary library_describer(const Job& job);

struct LoadFault {
    std::string subject;  // "PyTorch", "torchvision"
    loader::LoadFailure failure;
    Strings all_missing;
    std::optional<loader::Library> hidden;  // torch's own copy of the library at fault
    loader::Host host;
    std::string package;  // "torch", "torchvision"
};

Finding load_finding(const LoadFault& fault, const DescribeLibrary& describe);

// Readable, and cut to a length that fits a report.
std::string symbol_text(const std::string& symbol);

}  // namespace torch_env::libraries
