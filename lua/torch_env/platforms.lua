-- Platforms, as { stack, release }, and the profile names that stand for them.
local platforms = {}

function platforms.implied_by(name)
    local major, minor = name:match("^cu([1-9]%d?)(%d)$")
    if major then
        return { stack = "cuda", release = major .. "." .. minor }
    end
    local rocm = name:match("^rocm(%d%d?%.%d%d?)$") or name:match("^rocm(%d%d?%.%d%d?%.%d%d?)$")
    if rocm then
        return { stack = "rocm", release = rocm }
    end
    local cann = name:match("^cann(%d%d?%.%d%d?)$") or name:match("^cann(%d%d?%.%d%d?%.%w[%w.]*)$")
    if cann and #cann <= 32 then
        return { stack = "cann", release = cann }
    end
    return name == "cpu" and { stack = "cpu", release = "" } or nil
end

function platforms.stated_in(profile)
    local stated = {}
    for _, stack in ipairs({ "cuda", "rocm", "cann", "cpu" }) do
        if profile[stack] then
            stated[#stated + 1] = { stack = stack, release = stack == "cpu" and "" or profile[stack]:lower() }
        end
    end
    return stated
end

-- The profile that a toolkit module would serve, if its name tells.
function platforms.profile_for(module)
    local major, minor = module.version[1], module.version[2]
    if not minor then
        return nil
    elseif module.kind == "cann" then
        return "cann" .. module.release:match("^[%w.]+")
    end
    return ({ cuda = "cu%d%d", rocm = "rocm%d.%d" })[module.kind]:format(major, minor)
end

return platforms
