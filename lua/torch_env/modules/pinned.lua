-- Loads the modules that a site names, except where one of the user's already does the job.
local compiler = require("torch_env.modules.compiler")
local cudnn = require("torch_env.modules.cudnn")
local names = require("torch_env.modules.names")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local pinned = {}

local function stand_in(session, module)
    local rival = session:rival(module)
    if module.kind == session.request.platform.stack then
        return toolkit.in_use(session) or session.request.is_inner_step and rival
    elseif module.kind == "cudnn" then
        local theirs = cudnn.in_use(session)
        local same_major = theirs and (not module.version[1] or theirs.version[1] == module.version[1])
        return theirs and (same_major or session.request.cudnn.version) and theirs or nil
    elseif module.kind == "gcc" and not module.doubtful then
        local suffices = session.request.glibcxx and compiler.suffices(session)
        return util.find(session:loaded_of("gcc"), function(theirs)
            return suffices or util.compare(theirs.version, module.version) >= 0
        end)
    elseif rival then
        session:note("module.kept", "kept your %s in place of %s", rival.name, module.name)
    end
    return rival
end

local function load_one_by_one(session, modules)
    for _, module in ipairs(modules) do
        local trial, problem = session:try(module)
        if trial then
            trial.library_dirs = trial.obstacle and trial.folders.on_path or {}
            session:accept(trial)
        else
            session:fail(module, problem)
        end
    end
end

function pinned.load(session, list, why)
    local wanted, wanted_names, swaps = {}, {}, false
    for _, name in ipairs(list) do
        local module = names.parse(name)
        local present = session:find_loaded(name) or stand_in(session, module)
        if present then
            session:keep(present)
        else
            if module.kind == session.request.platform.stack then
                toolkit.make_way(session)
            elseif module.kind == "cudnn" then
                session.replaceable.cudnn = true
            end
            session:took(name, why)
            swaps = swaps or session:rival(module)
            wanted[#wanted + 1], wanted_names[#wanted + 1] = module, name
        end
    end
    local together = not swaps and session:try_steps(session:steps_for(wanted_names))
    if together then
        session:accept(together)
    else
        load_one_by_one(session, wanted)
    end
end

return pinned
