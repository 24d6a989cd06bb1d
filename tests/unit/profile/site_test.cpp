#include "profile/site.hpp"

#include "profile/record.hpp"
#include "support/catch.hpp"
#include "support/temp_dir.hpp"

using namespace torch_env;

namespace {

constexpr std::string_view clean = R"(-- café
return {
    mode = "warn",
    profiles = {
        cu121 = {
            modules = { "gcc/11.3.0", "cuda/12.1.1" },
            env = { A = "1", B = "é" },
            partitions = { big = { modules = { "cuda/12.4" }, env = { A = "2" } } },
        },
    },
}
)";

// Enough for the text above, whose only letter outside ASCII is é.
std::string as_utf16(std::string_view text) {
    std::string wide = "\xFF\xFE";
    for (const char byte : replace_all(text, "é", "\xE9")) {
        wide += {byte, '\0'};
    }
    return wide;
}

std::string mistake_in(std::string_view text) {
    const test::TempDir folder;
    Lua lua;
    const auto site = profile::load_site(lua, folder.write("site.lua", text));
    return site ? "none" : replace_all(site.error().message, folder.path() + '/', "");
}

}  // namespace

TEST_CASE("site.lua means the same however it was saved") {
    const std::string windows = replace_all(clean, "\n", "\r\n");
    const std::string shouted =
        replace_all(replace_all(replace_all(clean, "mode = \"warn", "Mode = \"WARN"), "cu121", "CU121"),
                    "modules", "Modules");
    for (const std::string& text : {std::string(clean), windows, "\xEF\xBB\xBF" + windows, as_utf16(windows),
                                    replace_all(clean, "\n", "\r"), shouted}) {
        const test::TempDir folder;
        Lua lua;
        CHECK(profile::load_site(lua, folder.write("site.lua", text)).value().mode == Mode::warn);
        const profile::Profile usual = profile::find_profile(lua, "cu121", "").value();
        CHECK(usual.modules == Strings{"gcc/11.3.0", "cuda/12.1.1"});
        profile::Profile big = profile::find_profile(lua, "cu121", "big").value();
        REQUIRE(profile::add_variables(lua, big, "big", "", ""));
        CHECK(big.modules == Strings{"cuda/12.4"});
        CHECK(big.variables == std::map<std::string, std::string>{{"A", "2"}, {"B", "é"}});
    }
}

TEST_CASE("a missing or empty site.lua is no mistake") {
    Lua lua;
    CHECK_FALSE(profile::load_site(lua, "/no/such/site.lua").value().mode);
    CHECK(mistake_in("") == "none");
}

TEST_CASE("a mistake in site.lua comes with its file, its line and its cause") {
    const std::vector<std::pair<std::string, std::string>> cases = {
        {"return {\n mode = 'warn'\n base = {} }", "site.lua:3: '}' expected"},
        {"return {\n mode = off }", "site.lua:2: off is not defined; are its quotes missing?"},
        {"return {\n\n mode = 'loud' }", "site.lua:3: mode must be \"enforce\" or \"warn\" or \"off\""},
        {"-- mode = 1\nreturn {\n mdoe = 'warn' }",
         "site.lua:3: mdoe is not a known key; did you mean mode?"},
        {"\nmode = 'warn'", "site.lua:2: the file must return its settings"},
        {"return {\n modulepath = '/apps' }", "site.lua:2: modulepath must be a list"},
        {"return {\n modulepath = { 'apps' } }", "site.lua:2: modulepath[1] must be an absolute path"},
        {"return { profiles = {\n cu118 = { modules = {} },\n cu121 = {\n modules = { 'a b' } } } }",
         "site.lua:4: profiles.cu121.modules[1] must be one module name"},
        {"return { profiles = {\n mine = {} } }", "site.lua:2: profiles.mine must state its platform"},
        {"return { profiles = {\n mine = { cuda = 12.1 } } }",
         "site.lua:2: profiles.mine.cuda must be a str"},
        {"return { profiles = {\n auto = {} } }", "site.lua:2: profiles.auto is a reserved name"},
        {"\n\nerror({})", "site.lua:3: "},
        {"\nos.exit(0)", "site.lua:2: attempt to call a nil value"},
        {std::string(5 << 20, ' '), "site.lua: is larger than 4 MiB"},
        {"return { help_desk = string.rep('x', 1 << 29) }",
         "site.lua:1: not enough memory; Lua may have 256 MiB"},
        {"return 3", "site.lua:1: what it returns must be a table"},
    };
    for (const auto& [text, expected] : cases) {
        CHECK(mistake_in(text).substr(0, expected.size()) == expected);
    }
}

TEST_CASE("names imply platforms") {
    Lua lua;
    REQUIRE(profile::load_site(lua, "/no/such/site.lua"));
    const std::vector<std::pair<std::string, Platform>> cases = {{"cu121", {Stack::cuda, "12.1"}},
                                                                 {"cu92", {Stack::cuda, "9.2"}},
                                                                 {"ROCm6.2", {Stack::rocm, "6.2"}},
                                                                 {"cann8.0.RC1", {Stack::cann, "8.0.rc1"}},
                                                                 {"cpu", {}}};
    for (const auto& [name, platform] : cases) {
        CHECK(profile::find_profile(lua, name, "").value().platform == platform);
        CHECK(platform.profile_name() == to_lower(name));
    }
    for (const char* name : {"", "cu", "cu12.1", "cuda121", "rocm6", "cann", "cu121 "}) {
        CHECK_FALSE(profile::find_profile(lua, name, ""));
    }
}

TEST_CASE("an inner step takes back our edits and keeps the user's") {
    const Environment before = Environment::from_entries({"LD_LIBRARY_PATH=/theirs"});
    Environment job = Environment::from_entries({"LD_LIBRARY_PATH=/ours:/theirs", "RANK=3", "THREADS=4"});
    profile::Record record{"cu121"};
    record.add_edits(before, job);
    record.write(job);
    job.set("THREADS", "8");
    job.prepend("LD_LIBRARY_PATH", "/later");

    profile::Record::read(job).undo_edits(job);
    CHECK_FALSE(job.has("RANK"));
    CHECK(job.get("THREADS") == "8");
    CHECK(job.get("LD_LIBRARY_PATH") == "/later:/theirs");
}

TEST_CASE("a damaged record is an empty one") {
    for (const char* text : {"", "{", "[]", R"({"profile": 1})"}) {
        CHECK(profile::Record::read(Environment::from_entries({fmt::format("_TORCH_ENV_RECORD={}", text)}))
                  .profile.empty());
    }
}
