-- What a job still lacks: the profile's toolkit, the faults that the host finds, and, while the torch is not
-- known, what the profile promises to any. Beside the fields of Need in prolog/profile/chooser.hpp, each has
--
--   words       parts of the names of the modules that may meet it
--   is_met      a function of the session and a trial
--   is_hard     the job may be refused for it, so the search leaves no modulefile unread
--   is_extra    the job may do without it, so a module for it that fails to load stops nothing
--   is_proven   the job does fail for it, so any module that holds the library will do, whatever its name
local compiler = require("torch_env.modules.compiler")
local cudnn = require("torch_env.modules.cudnn")
local names = require("torch_env.modules.names")
local tables = require("torch_env.tables")
local toolkit = require("torch_env.modules.toolkit")
local util = require("torch_env.util")

local needs = {}

-- libcudnn_ops.so.9 gives cudnn, and libmkl_core.so.2 gives mkl.
local function words_for(need)
    local words = util.append(util.copy(need.names or {}), names.words_of(need.kind))
    for _, library in ipairs(need.libraries) do
        local word = library:lower():match("^lib(%a+)") or library
        util.add(words, #word > 2 and word or library:lower():match("^[^.]*"))
        util.append(words, tables.get("module_names").suppliers[word] or {})
    end
    return words
end

local function completed(need)
    need.libraries, need.files = need.libraries or {}, need.files or {}
    need.words = words_for(need)
    return need
end

local function of_fault(fault)
    local need = util.copy(fault)
    need.is_hard, need.is_proven, need.kind = true, true, fault.kind ~= "" and fault.kind or nil
    need.glibcxx = fault.id:match("^GLIBCXX_([%d.]+)")
    function need.is_met(session, trial)
        return not util.any(session:faults(trial), function(left) return left.id == fault.id end)
    end
    return completed(need)
end

local function promises(session)
    local request, list = session.request, {}
    local platform = request.platform
    local function promise(need)
        need.why = ("%s provides %s to whichever torch the job uses"):format(request.name, need.id)
        list[#list + 1] = completed(need)
    end
    -- Another vendor's toolkit proves itself by that library, or comes from a script.
    if platform.stack == "cuda" or toolkit.in_use(session) then
        local library = toolkit.library(platform)
        promise({ id = library, kind = platform.stack, libraries = { library },
            is_met = toolkit.has_library, is_hard = request.is_thorough })
    end
    if request.glibcxx then
        promise({ id = "GLIBCXX_" .. request.glibcxx, kind = "gcc", libraries = { "libstdc++.so.6" },
            glibcxx = request.glibcxx, is_hard = request.is_thorough, is_met = compiler.suffices })
    end
    if cudnn.is_wanted(session) then
        promise({ id = "cuDNN", kind = "cudnn", libraries = { cudnn.library(session) },
            is_met = cudnn.is_at_hand, is_extra = true })
    end
    return list
end

-- The unmet needs, the most pressing first. With `handled`, only the first whose id is not in it.
function needs.unmet(session, handled)
    local request, unmet = session.request, {}
    local function look_at(list)
        for _, need in ipairs(list) do
            if not (handled and (handled[need.id] or unmet[1])) and not need.is_met(session) then
                unmet[#unmet + 1] = need
            end
        end
        return not (handled and unmet[1])
    end
    local of_toolkit = request.platform.stack ~= "cpu" and not request.by_hand and completed({
        id = "toolkit", kind = request.platform.stack, is_toolkit = true, is_met = toolkit.is_settled,
        why = ("%s asks for %s %s"):format(request.name, request.platform.stack, request.platform.release),
    })
    if look_at({ of_toolkit or nil }) and look_at(util.map(session:faults(), of_fault))
        and not request.is_torch_known and not request.by_hand then
        look_at(promises(session))
    end
    return unmet
end

return needs
