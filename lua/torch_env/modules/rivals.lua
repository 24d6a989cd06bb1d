-- Picks, among the modules that might meet one need, the one that does so at the least cost.
local catalog = require("torch_env.modules.catalog")
local compiler = require("torch_env.modules.compiler")
local cudnn = require("torch_env.modules.cudnn")
local folders = require("torch_env.modules.folders")
local guess = require("torch_env.modules.guess")
local names = require("torch_env.modules.names")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local rivals = {}

-- A kind of module may have its own `against(session, need, module)`, which objects to a name,
-- `drawbacks(session, need, module)`, which ranks it, and `examine(session, need, trial)`.
local function rules_for(kind)
    return kind == "gcc" and compiler or kind == "cudnn" and cudnn or names.is_stack(kind) and toolkit or {}
end

local function is_named_for(need, module)
    if need.kind then
        return module.kind == need.kind and not module.doubtful
    end
    return util.contains(need.words, module.short:lower():match("[^/]*$"))
end

local function against_name(session, need, module)
    local standing, cuda = session:standing(module), util.version(session.request.built_for.release)
    if standing == "forbidden" or (standing and not need.is_proven) then
        return "the site has " .. (standing == "hidden" and "hidden it" or "forbidden it")
    elseif module.cuda and session.request.built_for.stack == "cuda" and module.cuda[1] ~= cuda[1] then
        return ("it is built for CUDA %d"):format(module.cuda[1])
    end
    local against = rules_for(need.kind or module.kind).against
    return against and against(session, need, module)
end

local function is_for_other_minor(session, module)
    local minor = module.cuda and module.cuda[2]
    return minor and minor ~= toolkit.cuda_version(session)[2]
end

-- A list of { amount, words }, the weightiest first.
local function drawbacks(session, need, module)
    local list = {
        { session:find_loaded(module.name) and 0 or 1, "another is loaded already" },
        { is_named_for(need, module) and 0 or names.has_word(module.name, need.words) and 1 or 2,
            "another's name says more" },
    }
    local own = rules_for(need.kind).drawbacks
    util.append(list, own and own(session, need, module) or {})
    list[#list + 1] = { is_for_other_minor(session, module) and 2 or module.cuda and 0 or 1,
        "another is built for this very CUDA" }
    for _, part in ipairs(util.then_newest({}, module.version)) do
        list[#list + 1] = { part, "another is newer" }
    end
    list[#list + 1] = { #module.name, "another of that version has a plainer name" }
    return list
end

local function amounts(list)
    return util.map(list, function(drawback) return drawback[1] end)
end

-- What speaks against `loser`, where it first differs from `winner`.
local function first_drawback(loser, winner)
    for index, drawback in ipairs(loser) do
        if drawback[1] ~= winner[index][1] then
            return drawback[1] > winner[index][1] and drawback[2] or nil
        end
    end
end

-- What a trial costs the job. Before it is made, the least that it can cost.
local function costs(session, need, module, trial)
    local swaps = util.filter(session.theirs, function(theirs)
        local is_gone = trial and not session:find_loaded(theirs.name, trial.state)
            or session:rival(module) == theirs
        return is_gone and theirs.kind ~= need.kind and session:find_loaded(theirs.name)
    end)
    trial = trial or {}
    local release = trial.release or module.kind and module.version or {}
    local distance = need.is_toolkit and toolkit.distance(session, release) or 0
    return {
        { trial.obstacle and 1 or 0, "it " .. tostring(trial.obstacle) },
        { session:standing(module) and 1 or 0, "the site has hidden it" },
        { trial.is_unverified and 1 or 0, "its libraries cannot be seen here" },
        { #swaps, "it would replace a module of yours" },
        { distance, "another is nearer to the release" },
        { trial.is_unproven and 1 or 0, "nothing says which CUDA it is built for" },
    }
end

-- Gives the trial the folder of the library, unless the module puts that first by itself.
local function lend(session, need, trial, home)
    local is_on_path = util.contains(trial.folders.on_path, home)
    if is_on_path and #trial.steps > 0 and not trial.obstacle and need.is_met(session, trial) then
        return
    end
    local prefix = home:match("^(.*/)")
    trial.library_dirs = { home }
    for _, other in ipairs(trial.obstacle and trial.folders.on_path or {}) do
        if other:sub(1, #prefix) == prefix then
            util.add(trial.library_dirs, other)
        end
    end
end

local function try_loaded(session, module)
    local known = session.protected[module.name]
    return { module = module, state = session.state, steps = {}, library_dirs = {},
        folders = type(known) == "table" and known.folders
            or folders.of(guess.of_file(session.state, module.entry).own) }
end

-- A trial that meets the need; or nil, why not, and the messages of a load that failed.
local function attempt(session, need, module, route)
    local trial, problem
    if session:find_loaded(module.name) then
        trial = not session.request.by_hand and try_loaded(session, module)
    else
        local read = guess.of_file(module.view.state, module.entry)
        if read.is_endless then
            return nil, read.problem, read.problem
        end
        trial, problem = session:try(module, util.append(util.copy(route), read.first))
    end
    if not trial then
        return nil, problem and "it does not load" or "it is loaded already", problem
    end
    if not need.is_toolkit and #need.libraries > 0 and #trial.steps > 0 and not trial.obstacle
        and folders.has_python(trial.folders) then
        trial.obstacle, trial.state = "would replace your Python", session.state
    end
    local intruder = not trial.obstacle and not names.is_stack(need.kind) and toolkit.intruder(session, trial)
    if intruder then
        trial.obstacle, trial.state = "would bring " .. intruder.name, session.state
    end
    local home = #need.libraries > 0 and folders.holding(trial.folders, need.libraries)
    if trial.obstacle and (session.request.by_hand or not home) then
        return nil, "it " .. trial.obstacle
    elseif home then
        lend(session, need, trial, home)
    elseif #need.libraries > 0 then
        trial.is_unverified = is_named_for(need, module) and #trial.steps > 0 and not session.request.by_hand
            and folders.are_elsewhere(trial.folders)
        return trial.is_unverified and trial or nil, "it has no " .. table.concat(need.libraries, " or ")
    end
    local examine = rules_for(need.kind or module.kind).examine
    local objection = examine and examine(session, need, trial)
    if objection or not (need.is_toolkit or need.is_met(session, trial)) then
        return nil, objection or "with it, the job would still lack " .. need.id
    end
    return trial
end

local Contest = {}
Contest.__index = Contest

function Contest:is_won()
    return self.best and util.compare(amounts(self.best.costs), {}) == 0
end

-- Whether the module system might find a use for a module in which the guess found none.
local function may_serve_after_all(need, module, was_unsure, problem)
    if is_named_for(need, module) or (need.kind and module.kind == need.kind) then
        return was_unsure or problem or need.is_hard
    end
    return was_unsure
end

function Contest:enter(module, route)
    local session, need = self.session, self.need
    module.costs = costs(session, need, module)
    if self.best and util.compare(amounts(self.best.costs), amounts(module.costs)) <= 0 then
        return
    elseif self.has_begun and session:is_late() then
        module.objection = "the time for the search ran out"
        return
    end
    self.has_begun = true
    local guessing = session:guessing()
    guessing.was_unsure = false
    local trial, objection, problem = attempt(guessing, need, module, route)
    local is_doubtful = not trial and may_serve_after_all(need, module, guessing.was_unsure, problem)
    if not session.is_guess and (trial or is_doubtful) then
        trial, objection, problem = attempt(session, need, module, route)
    end
    module.objection = objection
    self.is_doubtful = self.is_doubtful or (is_doubtful and guessing.was_unsure)
    self.may_be_wrong = self.may_be_wrong or is_doubtful
    if problem and is_named_for(need, module) and not self.failed[module] then
        self.failed[module] = true
        self.failures[#self.failures + 1] = { module = module, problem = problem }
    elseif trial then
        trial.costs = costs(session, need, module, trial)
        module.costs = trial.costs
        if not self.best or util.compare(amounts(trial.costs), amounts(self.best.costs)) < 0 then
            self.best = trial
        end
    end
end

function Contest:hold(modules, lessons)
    local entrants = {}
    for _, module in ipairs(modules) do
        self.all[#self.all + 1] = module
        module.objection = lessons.banned[module.key] or against_name(self.session, self.need, module)
        module.drawbacks = drawbacks(self.session, self.need, module)
        entrants[#entrants + 1] = not module.objection and module or nil
    end
    for _, module in ipairs(util.rank(entrants, function(one) return amounts(one.drawbacks) end)) do
        self:enter(module, module.view.route)
    end
end

-- On some flat sites a module loads only after a compiler.
function Contest:retry_after_compilers()
    local visible = #self.failures > 0 and catalog.visible(self.session, names.stems_of("gcc")) or {}
    local compilers = compiler.ranked(self.session, names.of_kind(visible, "gcc"))
    for _, failure in ipairs(self.failures) do
        for _, gcc in ipairs(compilers) do
            if not self.best and not self.session.shared.has_hung and not gcc.doubtful
                and not self.session:find_loaded(gcc.name) then
                self:enter(failure.module, { gcc.name })
            end
        end
    end
end

function Contest:give_reasons()
    local best, reasons = self.best, self.session.reasons
    for _, module in ipairs(self.all) do
        if not best or module.key ~= best.module.key then
            local why = module.objection or best and (first_drawback(module.costs, best.costs)
                or best.module == self.preferred and best.module.name .. " serves for this too"
                or first_drawback(module.drawbacks, best.module.drawbacks))
            local route = table.concat(module.view.route, " ")
            reasons[#reasons + 1] = { module = module.name, taken = false,
                why = (route ~= "" and ("behind %s; "):format(route) or "") .. (why or "another came first") }
        end
    end
end

-- The best trial or nil, and whether real trials might find a better one. `lessons` are the search's.
function rivals.best(session, need, lessons)
    local contest = { session = session, need = need, all = {}, failures = {}, failed = {} }
    setmetatable(contest, Contest)
    contest.preferred = lessons.preferred[need.id]
    contest:hold({ contest.preferred }, lessons)
    session.was_unsure = false
    local function is_served()
        return contest.best and not contest.best.obstacle and not session:standing(contest.best.module)
    end
    local may_hide_more = false -- a gateway that we could not follow
    for modules in catalog.rounds(session, need, is_served) do
        may_hide_more = may_hide_more or session.was_unsure
        contest:hold(modules, lessons)
        session.was_unsure = false
        if contest:is_won() or session:is_late() then
            break
        end
    end
    if not contest.best and not session.is_guess and need.kind ~= "gcc" then
        contest:retry_after_compilers()
    end
    for _, failure in ipairs(not contest.best and contest.failures or {}) do
        if need.is_extra then
            session:note("module.load-failed", "%s does not load, so the job goes without it (%s)",
                failure.module.name, failure.module.file)
            break
        end
        session:fail(failure.module, failure.problem)
    end
    contest:give_reasons()
    local has_failed = not contest.best and contest.may_be_wrong
    may_hide_more = (may_hide_more or session.was_unsure) and not contest:is_won()
    return contest.best, contest.is_doubtful or may_hide_more or has_failed
end

-- Whether some visible module is named for the need.
function rivals.exist(session, need)
    return util.any(catalog.visible(session, need.words), function(module)
        return is_named_for(need, module) and not against_name(session, need, module)
    end)
end

return rivals
