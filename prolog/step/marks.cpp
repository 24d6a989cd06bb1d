#include "step/marks.hpp"

#include <algorithm>

namespace torch_env::step {
namespace {

constexpr std::string_view between_marks = "; ";

bool is_of_step(std::string_view mark) {
    return contains(mark, " step=") && contains(mark, " exit=");
}

bool is_bare_id(std::string_view mark) {
    return contains(mark, ".") && !contains(mark, " ");
}

// Moves the marks off the end of `text`.
Strings take_marks(std::string& text) {
    Strings marks;
    while (true) {
        const std::size_t gap = text.rfind(between_marks);
        const std::string last = gap == std::string::npos ? text : text.substr(gap + between_marks.size());
        if (!last.starts_with(mark_start) ||
            !(last.starts_with(move_note) || is_of_step(last) || is_bare_id(last))) {
            return marks;
        }
        marks.insert(marks.begin(), last);
        text.resize(gap == std::string::npos ? 0 : gap);
    }
}

// scontrol's account of it ends at the first line's last word.
Result<std::string> whole_comment(const slurm::Controller& controller, const slurm::JobRecord& job) {
    const std::string start = job.id + '\x1f';
    return controller
        .ask({"squeue", "--noheader", "--states=all", "--jobs=" + job.name, "--format=\x1e%A\x1f%k"})
        .and_then([&start](const std::string& output) -> Result<std::string> {
            for (const std::string& record : split(output, '\x1e')) {
                if (record.starts_with(start) && record.ends_with('\n')) {
                    return record.substr(start.size(), record.size() - start.size() - 1);
                }
            }
            return failure(ErrorKind::missing, "squeue shows no such job");
        });
}

}  // namespace

std::string id_in(std::string_view mark) {
    mark.remove_prefix(mark_start.size());
    return std::string(mark.substr(0, mark.find(' ')));
}

Result<Marks> Marks::read(const slurm::Controller& controller, const std::string& job) {
    Result<slurm::JobRecord> record = slurm::recent_job(controller, job);
    if (!record) {
        return failure(record.error());
    }
    Marks marks(controller);
    marks.job = std::move(*record);
    std::string text = marks.job.comment;
    marks.all = take_marks(text);
    if (text.empty()) {
        return marks;
    }
    return whole_comment(controller, marks.job).map([&marks](std::string comment) {
        marks.all = take_marks(comment);
        marks.users_comment_ = std::move(comment);
        return marks;
    });
}

Result<void> Marks::write() const {
    // By its name: an array's last task has the array's own number, which would mean all of them.
    return controller_.ask({"scontrol", "update", "JobId=" + job.name, "Comment=" + comment()})
        .map([](const std::string& /*output*/) {});
}

std::string Marks::comment() const {
    return fmt::format("{}{}{}", users_comment_, users_comment_.empty() || all.empty() ? "" : between_marks,
                       join(all, between_marks));
}

Result<void> Marks::add(const std::string& mark) {
    constexpr std::size_t longest_comment = 1024;  // that Slurm takes
    std::erase_if(all, is_bare_id);
    all.push_back(mark);
    while (comment().size() > longest_comment) {
        // The marks of steps are the many, and are soon of no more use.
        const auto oldest = std::find_if(all.begin(), all.end() - 1, is_of_step);
        if (oldest == all.end() - 1) {
            return failure(ErrorKind::invalid, "its comment leaves no room in Slurm's {} bytes",
                           longest_comment);
        }
        all.erase(oldest);
    }
    return write();
}

void Marks::add_id(const std::string& id) {
    if (job.comment.empty()) {
        static_cast<void>(add(fmt::format("{}{}", mark_start, id)));
    }
}

void Marks::withdraw(std::string_view text) {
    if (!users_comment_.empty() &&
        std::erase_if(all, [text](const std::string& mark) { return contains(mark, text); }) > 0) {
        static_cast<void>(write());
    }
}

}  // namespace torch_env::step
