#include "step/marks.hpp"

#include <algorithm>

namespace torch_env::step {
namespace {

constexpr std::string_view between_marks = "; ";

// Moves the marks off the end of `text`.
Strings take_marks(std::string& text) {
    const std::size_t first =
        text.starts_with(mark_start) ? 0 : text.find(fmt::format("{}{}", between_marks, mark_start));
    Strings marks;
    if (first != std::string::npos) {
        for (const std::string& part : split(text.substr(first), ';')) {
            marks.emplace_back(trim(part));
        }
        text.resize(first);
    }
    return marks;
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
    // Slurm shows the address only beside a type of mail, and scontrol's values end at a space.
    std::string address = replace_all(marks.field("MailUser"), "+", " ");
    if (address.empty() || address.starts_with(mark_start)) {
        marks.place_ = Place::mail_address;
        marks.all = take_marks(address);
        return marks;
    }
    return whole_comment(controller, marks.job).map([&marks](std::string comment) {
        marks.place_ = Place::after_comment;
        marks.all = take_marks(comment);
        marks.users_comment_ = std::move(comment);
        return marks;
    });
}

Result<void> Marks::write() const {
    // By its name: an array's last task has the array's own number, which would mean all of them.
    Strings command{"scontrol", "update", "JobId=" + job.name};
    const std::string text = join(all, between_marks);
    if (place_ == Place::mail_address) {
        // This type only qualifies others, so no mail is sent.
        command.insert(command.end(), {"MailType=ARRAY_TASKS", "MailUser=" + replace_all(text, " ", "+")});
    } else {
        command.push_back(fmt::format("Comment={}{}{}", users_comment_,
                                      users_comment_.empty() || text.empty() ? "" : between_marks, text));
    }
    return controller_.ask(command).map([](const std::string& /*output*/) {});
}

Result<void> Marks::add(const std::string& mark) {
    // Slurm takes a text of 1,024 bytes. The marks of steps are the many, and are soon of no more use.
    constexpr std::size_t most_marks = 8;
    std::erase_if(all, [](const std::string& other) { return !contains(other, " "); });
    const auto of_step = std::ranges::find_if(all, [](const std::string& old) { return contains(old, "="); });
    if (all.size() >= most_marks && of_step != all.end()) {
        all.erase(of_step);
    }
    all.push_back(mark);
    return write();
}

void Marks::add_id(const std::string& id) {
    if (job.comment.empty()) {
        static_cast<void>(add(fmt::format("{}{}", mark_start, id)));
    }
}

void Marks::withdraw(std::string_view text) {
    if (place_ == Place::after_comment &&
        std::erase_if(all, [text](const std::string& mark) { return contains(mark, text); }) > 0) {
        static_cast<void>(write());
    }
}

}  // namespace torch_env::step
