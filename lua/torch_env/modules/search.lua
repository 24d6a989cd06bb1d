-- The one search: it meets a job's needs one after another, each with the best module that joins those taken
-- so far. When an earlier pick turns out to be in the way, or needless, it starts again with that lesson.
local cudnn = require("torch_env.modules.cudnn")
local folders = require("torch_env.modules.folders")
local names = require("torch_env.modules.names")
local needs = require("torch_env.modules.needs")
local rivals = require("torch_env.modules.rivals")
local site_hook = require("torch_env.modules.site_hook")
local toolkit = require("torch_env.modules.toolkit")
local tree = require("torch_env.modules.tree")
local util = require("torch_env.util")

local search = {}

local function take(session, need, trial)
    local before = session.state
    session:accept(trial)
    trial.need = need
    session.picks[#session.picks + 1] = trial
    local name = trial.module.name
    local why = need.why .. (#trial.library_dirs > 0 and "; we add its " .. trial.library_dirs[1] or "")
    local view = trial.module.view
    local gateway = view.route[#view.route]
    local with_gateway = gateway and session:added("LOADEDMODULES", before, view.state) or {}
    -- A compiler's own parts belong to it. What a gateway such as modtree/gpu loads is only a default.
    local has_defaults = not util.any(view.route, function(step) return names.parse(step).kind end)
    for _, other in ipairs(session:added("LOADEDMODULES", before, session.state)) do
        local is_step = util.contains(session.context, other)
        local is_default = has_defaults and not is_step and util.contains(with_gateway, other)
        session.protected[other] = not is_default and trial or nil
        if other ~= name then
            session:took(other, is_step and name .. " loads only after it"
                or (util.contains(with_gateway, other) and gateway or name) .. " loads it", is_default)
        end
    end
    session:took(name, why)
end

-- What to do otherwise next time: { key, against } bans the module of that key, and { key, module } has the
-- module tried first for the need of that id.
local function lesson_from(session, need, trial)
    local blamed = trial and trial.blamed
    for index = #session.picks, 1, -1 do
        local pick = session.picks[index]
        local is_ours = #pick.steps > 0 and not pick.obstacle
        if is_ours and trial and not trial.obstacle and #trial.steps > 0
            and folders.holding(trial.folders, pick.need.libraries) then
            return { key = pick.need.id, module = trial.module }
        end
        local brought_fault = util.any(need.files, function(file)
            return folders.contain(pick.folders, file)
        end)
        -- A torch of another CUDA than the profile's is at odds with every toolkit that the profile admits.
        local is_bound = pick.need.is_toolkit and not toolkit.suits_torch(session)
        local is_in_the_way = pick == blamed or (brought_fault and (not trial or trial.obstacle))
        if is_ours and is_in_the_way and not is_bound then
            return { key = pick.module.key, against = ("with it, no module would give %s"):format(need.id) }
        end
    end
end

-- One pass over the needs. The session comes back with `unmet`, `flaws` and perhaps a `lesson`.
local function plan(origin, is_guess, lessons)
    local session, handled, borrowed = origin:fork(is_guess), {}, 0
    for need in function() return needs.unmet(session, handled)[1] end do
        handled[need.id] = true
        local trying = session:fork(is_guess)
        trying.origin, trying.steps = origin, util.copy(session.steps)
        if need.is_toolkit then
            toolkit.make_way(trying)
        end
        trying.replaceable.cudnn = need.kind == "cudnn" and not origin.request.is_inner_step or nil
        local trial, is_doubtful = rivals.best(trying, need, lessons)
        local lesson = session.lesson or lesson_from(session, need, trial)
        if trial then
            session, borrowed = trying, borrowed + (trial.obstacle and 1 or 0)
            take(session, need, trial)
        end
        session.failures, session.reasons, session.lesson = trying.failures, trying.reasons, lesson
        session.notes = trying.notes
        session.is_doubtful = session.is_doubtful or is_doubtful
    end
    session.unmet = needs.unmet(session)
    local proven = #util.filter(session.unmet, function(need) return need.is_proven end)
    session.flaws = { proven, #session.unmet, borrowed, session.lesson and 1 or 0 }
    return session
end

local function best_plan(origin, is_guess)
    local lessons, best = { banned = {}, preferred = {} }, nil
    while true do
        local session = plan(origin, is_guess, lessons)
        if not best or util.compare(session.flaws, best.flaws) < 0 then
            best = session
        end
        local lesson = session.lesson
        local learnt = lesson and (lesson.against and lessons.banned or lessons.preferred)
        if not lesson or learnt[lesson.key] or origin:is_late() then
            return best
        end
        learnt[lesson.key] = lesson.against or lesson.module
    end
end

-- A compiler that was in sight from the start goes first, as people load it.
local function put_compiler_first(session)
    for _, pick in ipairs(session.picks) do
        local step = pick.steps[1]
        if pick.need.kind == "gcc" and #pick.steps == 1 and step[1] == "load" and not pick.obstacle
            and tree.resolve(session.origin:entries("MODULEPATH"), pick.module.name) then
            local others = util.filter(session.steps, function(other) return other ~= step end)
            session.steps = util.append({ step }, others)
        end
    end
end

-- Has the module system do what was guessed, in one run where it can. Whether all came out as expected.
local function confirm(session, is_expected)
    local start = session.origin:fork(false)
    start.replaceable = { cudnn = true, [session.request.platform.stack] = true }
    for name in pairs(session.replaceable) do
        start.replaceable[name] = true
    end
    local trial = start:try_steps(session.steps)
    if not trial then
        return false
    end
    local guessed = session.state
    session.state, session.is_guess = trial.state, false
    session.unmet = needs.unmet(session)
    return not util.any(session.unmet, function(need) return not is_expected(need) end)
        and (not guessed or #session:added("LOADEDMODULES", trial.state, guessed) == 0)
end

-- A session that has gone the best way from `origin`.
function search.run(origin)
    for _, name in ipairs(origin.context) do
        origin.protected[(origin:find_loaded(name) or {}).name or name] = true
    end
    local guessed = best_plan(origin, true)
    put_compiler_first(guessed)
    local expected = util.map(guessed.unmet, function(need) return need.id end)
    local holds = not guessed.is_doubtful and confirm(guessed, function(need)
        return util.contains(expected, need.id)
    end)
    local best = holds and guessed or best_plan(origin, false)
    return not origin:is_late() and site_hook.finds_hidden(best) and search.run(origin) or best
end

-- The same by an earlier plan, or nil if that does not serve here.
function search.follow(origin, earlier)
    local session = origin:fork(false)
    local loads = origin:steps_for(earlier.modules)
    if util.any(loads, function(step) return step[1] ~= "load" end) then
        return nil
    end
    session:accept({ steps = loads, library_dirs = earlier.folders })
    local holds = confirm(session, function(need)
        return not need.is_proven and util.contains(earlier.absent, need.id)
            and not rivals.exist(session, need)
    end)
    return holds and not cudnn.is_too_new(session) and session or nil
end

return search
