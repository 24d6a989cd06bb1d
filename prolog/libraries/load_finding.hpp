// Puts what the model of ld.so predicts into words. Whether it weighs as proof is settled by the caller.
#pragma once

#include "core/check.hpp"
#include "job/job.hpp"
#include "torch/diagnosis.hpp"

namespace torch_env::libraries {

extern const Check library_missing;
extern const Check library_symbol_version;
extern const Check library_architecture;
extern const Check torch_extension;

// Names the rule that finds a library, and the module or package that it belongs to:
// "PATH  (LD_LIBRARY_PATH, from module gcc/9.5.0)", or the path alone for Rule::path.
std::string describe_library(const Job& job, const loader::Library& library);

// "PyTorch", "cuDNN", "torchvision"
std::string subject_of(const torch::Fault& fault);

// Readable, and cut to a length that fits a report.
std::string symbol_text(const std::string& symbol);
// The same for what Python said.
std::string first_line(const std::string& error);

// What ld.so itself would trip over.
Finding load_finding(const Job& job, const torch::Diagnosis& diagnosis);

// In torch_findings.cpp: the same in torch's terms, and what else an installation can have wrong.
Finding fault_finding(const Job& job, const torch::Diagnosis& diagnosis, const torch::Build& build);
Finding gap_finding(const torch::Gap& gap, const torch::Build& build, const Version& python,
                    const loader::Host& host);
Finding mixed_finding(const Job& job, const torch::MixedPair& pair);

}  // namespace torch_env::libraries
