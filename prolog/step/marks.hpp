// What we note in a job's record in slurmctld, where its nodes, its srun and its next run can all read it.
//
// The marks go into the job's Comment, where squeue and sacct show them: no other field that the owner of a
// running job may change is free for any text. They follow a comment of the user's until they are withdrawn.
#pragma once

#include "slurm/job_record.hpp"

namespace torch_env::step {

// Each mark begins so, and has no semicolon.
inline constexpr std::string_view mark_start = "torch-env:";
inline constexpr std::string_view move_note = "torch-env: moved off ";

// The check that a mark names. Empty for a move's.
std::string id_in(std::string_view mark);

class Marks {
  public:
    // `job` is 17 or 16_1.
    static Result<Marks> read(const slurm::Controller& controller, const std::string& job);

    slurm::JobRecord job;
    Strings all;  // the oldest first

    std::string field(const std::string& name) const { return slurm::option_of(job.fields, name); }

    // Takes the place of a bare id.
    Result<void> add(const std::string& mark);
    // A refusal's bare id, if the comment is empty.
    void add_id(const std::string& id);
    // Takes those that have this text out of a user's comment. Without one they are in nobody's way, and
    // stay.
    void withdraw(std::string_view text);

  private:
    explicit Marks(slurm::Controller controller) : controller_(std::move(controller)) {}
    std::string comment() const;
    Result<void> write() const;

    slurm::Controller controller_;
    std::string users_comment_;
};

}  // namespace torch_env::step
