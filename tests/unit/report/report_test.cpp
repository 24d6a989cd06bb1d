#include <nlohmann/json.hpp>

#include "report/json.hpp"
#include "report/text.hpp"
#include "support/catch.hpp"

using namespace torch_env;

namespace {

Finding old_libstdcxx(Basis basis = Basis::proof) {
    return {"library.symbol-version",
            basis,
            "PyTorch needs GLIBCXX_3.4.29",
            {{"needed_by", "/home/ada/torch.so"}, {"would_load", "/apps/libstdc++.so.6"}},
            {{"module load gcc/11", true}}};
}

Verdict verdict_on(const Finding& finding, const Policy& policy = {}) {
    return decide({{finding}, {}}, policy);
}

}  // namespace

TEST_CASE("only proof and policy refuse, and only when enforced with nobody watching") {
    for (const Basis basis : {Basis::proof, Basis::policy}) {
        const Finding finding = old_libstdcxx(basis);
        CHECK(severity_of(finding, {}) == Severity::error);
        CHECK(severity_of(finding, {.mode = Mode::warn}) == Severity::warning);
        CHECK(severity_of(finding, {.interactive = true}) == Severity::warning);
        CHECK_FALSE(severity_of(finding, {.mode = Mode::off}));
    }
    CHECK(severity_of(old_libstdcxx(Basis::suspicion), {}) == Severity::warning);
    CHECK_FALSE(severity_of(old_libstdcxx(Basis::advice), {}));
    CHECK(severity_of(old_libstdcxx(Basis::advice), {.with_advice = true}) == Severity::note);
}

TEST_CASE("a skip names an id or a whole group") {
    CHECK_FALSE(severity_of(old_libstdcxx(), {.skips = {"library"}}));
    CHECK_FALSE(severity_of(old_libstdcxx(), {.skips = {"library.symbol-version"}}));
    CHECK(severity_of(old_libstdcxx(), {.skips = {"library.symbol", "lib"}}));
}

TEST_CASE("the exit code says whose fault it is") {
    Finding finding = old_libstdcxx();
    CHECK(verdict_on(finding).exit_code() == 78);
    finding.culprit = Culprit::site;
    CHECK(verdict_on(finding).exit_code() == 70);
    CHECK(verdict_on(finding, {.mode = Mode::warn}).exit_code() == 0);
}

TEST_CASE("a refusal gives the cause, the evidence, the fix and the way round") {
    CHECK(report::job_report(verdict_on(old_libstdcxx()), {"job 4711", "gpu01", "/home/ada"}) ==
          "torch-env: job 4711 cannot start on gpu01\n"
          "error[library.symbol-version]: PyTorch needs GLIBCXX_3.4.29\n"
          "  needed by  ~/torch.so\n"
          "  would load /apps/libstdc++.so.6\n"
          "  fix        module load gcc/11  (checked)\n"
          "  To run anyway: --torch-skip=library.symbol-version\n"
          "  More: torch-env explain library.symbol-version\n");
}

TEST_CASE("a healthy job hears one line at most, and nothing of the gaps that are expected") {
    const Findings findings{{{"module.swapped", Basis::note, "swapped a for b"}}, {{"device", "unknown"}}};
    CHECK(report::job_report(decide(findings, {}), {.profile = "cu121", .loaded = {"b"}}) ==
          "torch-env: cu121: loaded b; swapped a for b\n");
    CHECK(report::job_report({}, {.profile = "cu121"}).empty());
}

TEST_CASE("a file's name cannot forge a line of the report or break its JSON") {
    Finding finding = old_libstdcxx();
    finding.evidence = {{"file", "x\n  fix rm -r ~\x1b[2J\xff"}};
    const std::string text = report::job_report(verdict_on(finding), {});
    CHECK(contains(text, "x\\x0a  fix rm -r ~\\x1b[2J\\xff\n"));
    const Json document = Json::parse(report::json_text(report::verdict_json(verdict_on(finding))));
    CHECK(document["findings"][0]["evidence"]["file"] == "x\n  fix rm -r ~\x1b[2J\xef\xbf\xbd");
}
