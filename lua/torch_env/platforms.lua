-- Platforms, as { stack, release }, and the profile names that stand for them.
local platforms = {}

-- { stack, releases, has_one_index, modules } for each vendor, as its folder of prolog/devices declares them.
platforms.toolkits = host.toolkits()

-- All but cpu.
platforms.stacks = {}
for index, toolkit in ipairs(platforms.toolkits) do
    platforms.stacks[index] = toolkit.stack
end

local LONGEST_RELEASE = 32

function platforms.implied_by(name)
    local major, minor = name:match("^cu([1-9]%d?)(%d)$")
    if major then
        return { stack = "cuda", release = major .. "." .. minor }
    end
    for _, toolkit in ipairs(platforms.toolkits) do
        if name == toolkit.stack and toolkit.has_one_index then
            return { stack = name, release = "" }
        end
        for _, pattern in ipairs(toolkit.releases) do
            local release = name:match(("^%s(%s)$"):format(toolkit.stack, pattern))
            if release and #release <= LONGEST_RELEASE then
                return { stack = toolkit.stack, release = release }
            end
        end
    end
    return name == "cpu" and { stack = "cpu", release = "" } or nil
end

function platforms.stated_in(profile)
    local stated = {}
    for _, stack in ipairs(platforms.stacks) do
        stated[#stated + 1] = profile[stack] and { stack = stack, release = profile[stack]:lower() } or nil
    end
    stated[#stated + 1] = profile.cpu and { stack = "cpu", release = "" } or nil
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
    return (module.kind == "cuda" and "cu%d%d" or module.kind .. "%d.%d"):format(major, minor)
end

return platforms
