#include "core/lua.hpp"

#include <pwd.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <lua.hpp>
#include <nlohmann/json.hpp>

#include "core/files.hpp"
#include "core/platform.hpp"
#include "core/text.hpp"

namespace torch_env {
namespace {

// Lua's own running time per call; time spent in host functions is not counted.
constexpr std::chrono::seconds time_limit{5};
constexpr int instructions_between_looks = 10000;
constexpr int depth_limit = 32;
// A loop that fills a table would otherwise use up the job's memory before its time.
constexpr std::size_t memory_limit = std::size_t{256} << 20U;

void* allocate(void* used_bytes, void* block, std::size_t old_size, std::size_t new_size) {
    std::size_t& used = *static_cast<std::size_t*>(used_bytes);
    const std::size_t others = used - (block == nullptr ? 0 : old_size);
    if (new_size == 0) {
        std::free(block);
        used = others;
        return nullptr;
    }
    void* resized = new_size > memory_limit - others ? nullptr : std::realloc(block, new_size);
    used = resized == nullptr ? used : others + new_size;
    return resized;
}

void push(lua_State* state, const Json& value) {
    lua_checkstack(state, 3);
    if (value.is_string()) {
        const auto& text = value.get_ref<const std::string&>();
        lua_pushlstring(state, text.data(), text.size());
    } else if (value.is_boolean()) {
        lua_pushboolean(state, value.get<bool>() ? 1 : 0);
    } else if (value.is_number_integer()) {
        lua_pushinteger(state, value.get<lua_Integer>());
    } else if (value.is_number()) {
        lua_pushnumber(state, value.get<lua_Number>());
    } else if (value.is_array()) {
        lua_newtable(state);
        lua_Integer index = 0;
        for (const Json& item : value) {
            push(state, item);
            lua_rawseti(state, -2, ++index);
        }
    } else if (value.is_object()) {
        lua_newtable(state);
        for (auto item = value.begin(); item != value.end(); ++item) {
            push(state, item.value());
            lua_setfield(state, -2, item.key().c_str());
        }
    } else {
        lua_pushnil(state);
    }
}

std::string string_at(lua_State* state, int index) {
    lua_pushvalue(state, index);  // converting a number in place would confuse lua_next
    std::size_t size = 0;
    const char* bytes = lua_tolstring(state, -1, &size);
    std::string text = bytes == nullptr ? "" : std::string(bytes, size);
    lua_pop(state, 1);
    return text;
}

Json value_at(lua_State* state, int index, int depth = 0);

Json table_at(lua_State* state, int index, int depth) {
    lua_checkstack(state, 4);
    Json object = Json::object();
    for (lua_pushnil(state); lua_next(state, index) != 0; lua_pop(state, 1)) {
        object[string_at(state, -2)] = value_at(state, -1, depth + 1);
    }
    if (lua_rawlen(state, index) != object.size()) {
        return object;
    }
    Json array = Json::array();
    for (std::size_t position = 1; position <= object.size(); ++position) {
        array.push_back(object.value(std::to_string(position), Json()));
    }
    return array;
}

Json value_at(lua_State* state, int index, int depth) {
    switch (lua_type(state, index)) {
        case LUA_TBOOLEAN:
            return lua_toboolean(state, index) != 0;
        case LUA_TNUMBER:
            return lua_isinteger(state, index) != 0 ? Json(lua_tointeger(state, index))
                                                    : Json(lua_tonumber(state, index));
        case LUA_TSTRING:
            return string_at(state, index);
        case LUA_TTABLE:
            return depth < depth_limit ? table_at(state, lua_absindex(state, index), depth) : Json();
        default:
            return {};
    }
}

Lua& owner(lua_State* state) {
    return **static_cast<Lua**>(lua_getextraspace(state));
}

// The variables that a login would set for the user whom we run as.
Json account_variables(const Json& /*arguments*/) {
    const passwd* user = getpwuid(geteuid());
    return user == nullptr
               ? Json::object()
               : Json{{"USER", user->pw_name}, {"LOGNAME", user->pw_name}, {"HOME", user->pw_dir}};
}

Json declared_toolkits(const Json& /*arguments*/) {
    Json toolkits = Json::array();
    for (const Toolkit* toolkit : all_toolkits()) {
        toolkits.push_back({{"stack", stack_name(toolkit->stack)},
                            {"releases", split(toolkit->releases, ' ')},
                            {"has_one_index", toolkit->has_one_index},
                            {"runtime_library", toolkit->runtime_library},
                            {"modules", split(toolkit->modules, ' ')}});
    }
    return toolkits;
}

// Standard output belongs to the job, and a script must not end the process.
constexpr const char* prelude = R"lua(
    package.path, package.cpath = ... .. "/?.lua", ""
    host = {}
    os.exit = nil
    io.stdout = io.stderr
    io.output(io.stderr)
    function print(...)
        local words = table.pack(...)
        for i = 1, words.n do words[i] = tostring(words[i]) end
        io.stderr:write(table.concat(words, "\t"), "\n")
    end
    return function(module, name, ...) return require(module)[name](...) end
)lua";

constexpr const char* dispatcher = "torch-env.dispatcher";

lua_State* new_state(void* used_bytes) {
#if LUA_VERSION_NUM >= 505
    return lua_newstate(allocate, used_bytes, luaL_makeseed(nullptr));
#else
    return lua_newstate(allocate, used_bytes);
#endif
}

}  // namespace

lua_State* Lua::started() {
    if (state_) {
        return state_.get();
    }
    state_ = {new_state(&used_bytes_), lua_close};
    lua_State* state = state_.get();
    *static_cast<Lua**>(lua_getextraspace(state)) = this;
    luaL_openlibs(state);
    luaL_loadstring(state, prelude);
    lua_pushstring(state, shared_file("lua").c_str());
    lua_call(state, 1, 1);
    lua_setfield(state, LUA_REGISTRYINDEX, dispatcher);
    lua_sethook(state, stop_if_late, LUA_MASKCOUNT, instructions_between_looks);
    // Our own rules call this as they go from file to file: the limit is for a loop, not for a large site.
    lua_getglobal(state, "host");
    lua_pushcfunction(state, [](lua_State* running) {
        owner(running).deadline_ = Deadline::in(time_limit);
        return 0;
    });
    lua_setfield(state, -2, "note_progress");
    lua_pushcfunction(state, [](lua_State* running) {
        lua_pushboolean(running, owner(running).deadline_.passed() ? 1 : 0);
        return 1;
    });
    lua_setfield(state, -2, "is_late");
    lua_pop(state, 1);
    provide("account", account_variables);
    provide("toolkits", declared_toolkits);
    provide("from_utf16", [](const Json& arguments) {
        const auto text = from_utf16(arguments.at(0));
        return text ? Json(*text) : Json();
    });
    if (first_work_) {
        first_work_();
    }
    return state;
}

Result<Json> Lua::call(const std::string& module, const std::string& function, const Json& arguments) {
    lua_State* state = started();
    lua_getfield(state, LUA_REGISTRYINDEX, dispatcher);
    lua_pushstring(state, module.c_str());
    lua_pushstring(state, function.c_str());
    for (const Json& argument : arguments) {
        push(state, argument);
    }
    deadline_ = Deadline::in(time_limit);
    Result<Json> result;
    if (lua_pcall(state, static_cast<int>(arguments.size()) + 2, 1, 0) == LUA_OK) {
        result = value_at(state, -1);
    } else {
        // Lua 5.3 words one lack of memory differently.
        const std::string message = replace_all(string_at(state, -1), " for buffer allocation", "");
        result = failure(deadline_.passed() ? ErrorKind::timeout : ErrorKind::invalid, "{}{}", message,
                         message.ends_with("not enough memory")
                             ? fmt::format("; Lua may have {} MiB", memory_limit >> 20U)
                             : "");
    }
    lua_pop(state, 1);
    return result;
}

Result<Json> Lua::data(const std::string& name) {
    return call("torch_env.tables", "get", Json::array({name}));
}

void Lua::provide(const std::string& name, Function function) {
    lua_State* state = started();
    lua_getglobal(state, "host");
    lua_pushlightuserdata(state, &functions_.emplace_back(std::move(function)));
    lua_pushcclosure(state, call_host, 1);
    lua_setfield(state, -2, name.c_str());
    lua_pop(state, 1);
}

int Lua::call_host(lua_State* state) {
    try {
        Json arguments = Json::array();
        for (int index = 1; index <= lua_gettop(state); ++index) {
            arguments.push_back(value_at(state, index));
        }
        const auto time_left = owner(state).deadline_.left();
        push(state, (*static_cast<Function*>(lua_touserdata(state, lua_upvalueindex(1))))(arguments));
        owner(state).deadline_ = Deadline::in(time_left);
        return 1;
    } catch (const std::exception& error) {
        lua_pushstring(state, error.what());
    }
    // lua_error is a longjmp, so it waits until no destructor is pending.
    return lua_error(state);
}

void Lua::stop_if_late(lua_State* state, lua_Debug* where) {
    if (owner(state).deadline_.passed()) {
        lua_getinfo(state, "Sl", where);
        const char* file = *where->source == '@' ? where->source + 1 : where->short_src;
        lua_pushfstring(state, "%s:%d: still running after %d seconds", file, where->currentline,
                        static_cast<int>(time_limit.count()));
        lua_error(state);
    }
}

}  // namespace torch_env
