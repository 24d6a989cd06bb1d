-- What the host calls to have modules chosen; see prolog/profile/trials.hpp for its side.
local catalog = require("torch_env.modules.catalog")
local compiler = require("torch_env.modules.compiler")
local config = require("torch_env.site.config")
local cudnn = require("torch_env.modules.cudnn")
local names = require("torch_env.modules.names")
local pinned = require("torch_env.modules.pinned")
local search = require("torch_env.modules.search")
local Session = require("torch_env.modules.session")
local set_env = require("torch_env.modules.set_env")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local choose = {}

local function names_of(modules)
    return util.map(modules, function(module) return module.name end)
end

local function site_rule(session)
    local request = session.request
    return config.site.choose and config.choose({
        profile = request.name,
        stack = request.platform.stack,
        release = request.platform.release,
        partition = request.partition,
        glibcxx = request.glibcxx,
        cudnn = request.cudnn.wanted and (request.cudnn.version or true),
        loaded = names_of(session:loaded()),
        available = names_of(catalog.visible(session, {})),
    })
end

-- What an outer step loaded for another profile is not the user's, and goes first.
local function retire_earlier_profile(session)
    local outgoing = {}
    for _, name in ipairs(session.request.retire and session.request.ours or {}) do
        if session:find_loaded(name) then
            table.insert(outgoing, 1, name)
        end
    end
    local trial = #outgoing > 0 and session:try_unloading(outgoing)
    if trial then
        session:accept(trial)
    end
end

-- The user's modules that do what the profile's would have done.
local function keep_theirs(session)
    local request = session.request
    local libstdcxx = request.glibcxx and compiler.suffices(session) and session:provides().libstdcxx
    local serving = libstdcxx and not libstdcxx.from_system and session:loaded_of("gcc") or {}
    serving[#serving + 1] = toolkit.in_use(session)
    serving[#serving + 1] = cudnn.is_wanted(session) and cudnn.in_use(session) or nil
    for _, module in ipairs(serving) do
        if util.contains(session.theirs, module) and util.add(session.context, module.name) then
            session:took(module.name, "you have it loaded, and it serves")
        end
    end
end

local function note_compromises(session, start)
    local module, _, exact = toolkit.in_use(session)
    if module and not exact and not util.contains(start, module.name) then
        session:note("module.nearest", "no %s %s here serves, so the newer %s is used",
            session.request.platform.stack, session.request.platform.release, module.name)
    end
    local gcc = util.find(session:loaded_of("gcc"), function(one)
        return not util.contains(start, one.name)
    end)
    local limit = gcc and compiler.limit(session)
    if limit and (gcc.version[1] or 0) > limit then
        session:note("module.compiler", "the job needs %s, though this nvcc stops at gcc %d", gcc.name, limit)
    end
end

-- What is lacking may lie in a folder of modules that the user cannot read.
local function note_closed_folder(session)
    local words = {}
    for _, need in ipairs(session.unmet) do
        util.append(words, need.is_hard and need.words or {})
    end
    for _, folder in ipairs(#words > 0 and session:entries("MODULEPATH") or {}) do
        local named = util.filter(host.list(folder), function(name) return names.has_word(name, words) end)
        local paths = util.map(named, function(name) return folder .. "/" .. name end)
        local closed = util.find(util.append({ folder }, paths), host.is_denied)
        if closed then
            return session:note("module.load-failed", "you may not read the modules in %s", closed)
        end
    end
end

-- Only plain loads are handed on: whatever needed a swap or a note is worked out again.
local function plan_of(session)
    local origin, earlier = session.origin, session.request.plan or { modules = {} }
    local modules = util.filter(earlier.modules, function(name) return origin:find_loaded(name) end)
    for _, step in ipairs(session.steps) do
        if step[1] ~= "load" then
            return nil
        end
        util.add(modules, step[2])
    end
    local absent = util.map(session.unmet, function(need) return need.id end)
    return #session.notes == #origin.notes and #session.failures == 0
        and { theirs = names_of(origin.theirs), modules = modules, absent = absent } or nil
end

local function by_search(origin)
    local request, start = origin.request, names_of(origin:loaded())
    -- No other module may take the place of a toolkit that serves.
    origin.protected[(toolkit.in_use(origin) or {}).name or ""] = true
    local plan, theirs = request.plan, table.concat(names_of(origin.theirs), ":")
    local session = plan and table.concat(plan.theirs, ":") == theirs and search.follow(origin, plan)
        or search.run(origin)
    session.plan = plan_of(session)
    if request.platform.stack == "cann" and not toolkit.in_use(session) then
        set_env.ensure_cann(session)
    end
    keep_theirs(session)
    note_compromises(session, start)
    note_closed_folder(session)
    return session
end

local function describe_changes(session)
    local now = session:loaded()
    for _, theirs in ipairs(session.theirs) do
        local successor = util.find(now, function(module)
            return module.short == theirs.short or (module.kind and module.kind == theirs.kind)
        end)
        if not session:find_loaded(theirs.name) then
            session:note("module.swapped", successor and "swapped your %s for %s" or "unloaded your %s",
                theirs.name, successor and successor.name)
        end
    end
end

-- A module that was passed over for one need may have been taken for another.
local function final_reasons(session)
    local reasons, told = {}, {}
    for _, taken in ipairs({ true, false }) do
        for _, reason in ipairs(session.reasons) do
            local line = reason.module .. " " .. reason.why
            local is_gone = reason.is_default and not session:find_loaded(reason.module)
            if reason.taken == taken and not is_gone and not told[line]
                and (taken or not told[reason.module]) then
                told[line], told[reason.module] = true, told[reason.module] or taken
                reasons[#reasons + 1] = reason
            end
        end
    end
    return reasons
end

local function outcome(session)
    local result = {
        state = session.state, library_dirs = session.library_dirs, scripts = session.scripts or {},
        notes = session.notes, failures = session.failures, reasons = final_reasons(session),
        unseen = session.shared.unseen, is_late = session.shared.is_late, plan = session.plan,
        modules = {}, ours = {},
    }
    for _, module in ipairs(session:loaded()) do
        local is_ours = not util.contains(session.theirs, module)
        if is_ours or util.contains(session.context, module.name) then
            table.insert(result.modules, module.name)
            result.ours[#result.ours + 1] = is_ours and module.name or nil
        end
    end
    util.append(result.ours, result.scripts)
    return result
end

function choose.run(request)
    local session = Session.new(request)
    retire_earlier_profile(session)
    local list = request.modules and util.append(util.copy(request.base), request.modules)
    if not list then
        pinned.load(session, request.base, "site.lua has it in base")
        list = site_rule(session)
    end
    pinned.load(session, list or {}, "site.lua names it")
    set_env.source_all(session, request.source)
    session = list and session or by_search(session)
    describe_changes(session)
    local result = outcome(session)
    result.has_toolkit = list ~= nil or toolkit.is_at_hand(session)
    result.falls_short = not result.has_toolkit or #session.failures > 0
        or util.any(session.unmet or {}, function(need) return need.is_proven or result.is_late end)
    return result
end

-- The commands with which a user would leave nothing lacking: { state, steps, library_dirs }, or nil.
function choose.by_hand(request)
    request.by_hand = true
    local origin = Session.new(request)
    origin.theirs = {} -- they may swap what they like
    local session = search.run(origin)
    return #session.unmet == 0 and #session.steps > 0 and {
        state = session.state, steps = session.steps, library_dirs = session.library_dirs,
        unseen = session.shared.unseen,
    } or nil
end

-- `modules` has the name of every module of a kind we know, also behind the base and behind gateways.
function choose.survey(request)
    local session, modules = Session.new(request), {}
    pinned.load(session, request.base, "")
    for round in catalog.rounds(session, { words = names.all_stems(), libraries = {} }, function() end) do
        for _, module in ipairs(round) do
            modules[#modules + 1] = not session:standing(module) and module.name or nil
        end
    end
    return { modules = modules, unseen = session.shared.unseen }
end

return choose
